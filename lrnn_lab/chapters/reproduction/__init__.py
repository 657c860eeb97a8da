"""For notebooks/08_reproduction.ipynb, on reproducing the paper.

Sweeps name the two layers here as `lrnn_lab.layers:SharpDiagonal` and `lrnn_lab.stack:LoopedStack`, and hash their
files. Any edit to layers.py or stack.py therefore starts those sweeps again, for users too.
"""
