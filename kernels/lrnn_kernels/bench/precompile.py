"""Fill Triton's cache for the benchmark on a GPU: `python -m lrnn_kernels.bench.precompile`.

FLA tunes each kernel by compiling its candidates one after another, which would take most of the benchmark's time. Here
each case compiles in a process of its own. Their timings disturb one another, so FLA is told not to keep its choices.
"""

import contextlib
import dataclasses
import multiprocessing
import os

import torch

from .. import ops
from ..dispatch import OPERATORS
from .operators import Case, job, standard_cases
from .peers import peers

CARD = torch.device("cuda")


def compile_case(case: Case) -> None:
    B, T, H, K = case.shape
    arguments = dataclasses.replace(case, shape=(min(B, 8), T, H, K)).arguments()  # all the cases share the card
    for peer in peers(case.operator, T, case.decay, CARD):
        with contextlib.suppress(Exception):  # the benchmark itself reports a peer that refuses
            job(peer.run, arguments, CARD, peer.heads_first)()
    job(getattr(ops, case.operator), arguments, CARD)()


if __name__ == "__main__":
    os.environ["FLA_CACHE_RESULTS"] = "0"
    cases = [case for operator in OPERATORS for case in standard_cases(operator, CARD)]
    with multiprocessing.get_context("spawn").Pool(min(len(cases), os.cpu_count() or 1)) as pool:
        pool.map(compile_case, cases, chunksize=1)
