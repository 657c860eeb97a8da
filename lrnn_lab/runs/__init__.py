"""Running a job once, and keeping its result.

`once` is the mechanism, and `sources` digests the code that a job depends on. `recorded` and `trials` are the book's
front end to it, as `lrnn_lab.sweeps` is the user's. `summaries` stores the results, and reads them back as `rows`.
"""
