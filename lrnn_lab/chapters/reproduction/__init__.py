"""For notebooks/08_reproduction.ipynb, on reproducing the paper.

Sweeps name the two layers here as `lrnn_lab.layers:SharpDiagonal` and `lrnn_lab.stack:LoopedStack`, and digest their
code. A change to that code starts those sweeps again, for users too; see sweeps/digests.py.
"""
