"""What the interpreter cannot show: compilation for real cards, index widths, and the check on first use."""

import json
import re
import warnings

import pytest
import torch

from lrnn_kernels import dispatch, gpu_compile, ops, probe
from lrnn_kernels.samples import differentiate, mirror, relative_error, sample
from support import python, succeeds

pytest.importorskip("triton")
DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")


# `python -m lrnn_kernels.gpu_compile`, which also leaves Triton's IR of each kernel in the current folder.
COMPILE = """
import pathlib, sys
from lrnn_kernels import gpu_compile

def build_and_keep(*arguments, build=gpu_compile.build):
    binary = build(*arguments)
    pathlib.Path(f"{binary.hash}.ttir").write_text(binary.asm["ttir"])
    return binary

gpu_compile.build = build_and_keep
sys.exit(gpu_compile.main())
"""


@pytest.fixture(
    scope="module",
    params=[
        pytest.param([], marks=pytest.mark.slow, id="usual"),
        pytest.param(["--all"], marks=pytest.mark.exhaustive, id="all"),
    ],
)
def compiled(request, tmp_path_factory):
    """The folder that one compilation for every card has filled."""
    folder = tmp_path_factory.mktemp("compiled")
    succeeds(python("-c", COMPILE, *request.param, "--out", "report.json", cwd=folder))
    return folder


def test_kernels_compile_for_every_card(compiled):
    rows = json.loads((compiled / "report.json").read_bytes())["summary"]
    assert len(rows) == 6 * 3
    for row in rows:
        assert 0 < row["registers"] <= 255
        assert row["shared"] <= (gpu_compile.SHARED_MEMORY[row["card"]] if "chunked" in row["module"] else 64 * 1024)
        assert row["repeats"] == 1
        wanted = [] if "chunked" not in row["module"] else ["ieee"] if row["card"] == 75 else ["bfloat16 pieces"]
        assert row["precisions"] == wanted


SQUARE = """
import torch, triton, triton.language as tl
from lrnn_kernels import gpu_compile

@triton.jit
def square(x):
    at = x + tl.arange(0, 16)[:, None] * 16 + tl.arange(0, 16)[None, :]
    tl.store(at, tl.dot(tl.dot(tl.load(at), tl.load(at)), tl.load(at)))

for warps in (1, 4):
    row = gpu_compile._needs(gpu_compile.build(square, {"x": torch.empty(1)}, warps, 80))
    print(gpu_compile.problems(row | {"card": 80, "precisions": []}))
"""


@pytest.mark.slow
def test_plain_tf32_and_warps_that_repeat_one_another_are_seen_in_the_compiled_code(tmp_path):
    (tmp_path / "square.py").write_text(SQUARE)
    assert succeeds(python(tmp_path / "square.py")).splitlines() == [
        "['multiplies in plain TF32']",
        "['multiplies in plain TF32', '4 warps compute the same tile']",
    ]


def test_offsets_that_grow_with_the_batch_or_length_are_64_bits_wide(compiled):
    """In Triton's own IR, no 32-bit product that involves the program's index or a run-time size reaches a pointer."""
    programs = [path.read_text() for path in compiled.glob("*.ttir")]
    assert len(programs) > 3 * 20
    for text in programs:
        assert not re.search(r"tt.get_program_id [yz]", text)  # those axes stop at 65,535
        sizes = {"%T", "%H", "%D"}  # not %chunks: a chunk's first step is below T, so it fits
        products = set()
        for name, operation, rest in re.findall(r"(%\w+) = ([\w.]+) (.*?) loc\(", text):
            operands = set(re.findall(r"%\w+", rest))
            narrow = re.search(r"i32>?$", rest) and operation not in ("arith.remsi", "arith.cmpi")
            if operation == "tt.addptr":
                assert not operands & products, f"{name} = {operation} {rest}"
            elif (
                operands & products
                and operation not in ("arith.cmpi", "tt.load")
                or narrow
                and operation == "arith.muli"
                and operands & sizes
            ):
                products.add(name)
            elif narrow and (operands & sizes or operation == "tt.get_program_id"):
                sizes.add(name)


def on_device(case, **dtypes):
    return {name: x.to(DEVICE, dtypes.get(name, x.dtype)) if torch.is_tensor(x) else x for name, x in case.items()}


def chunked_errors(case):
    """Of the final state, and the worst of all results."""
    exact = differentiate(ops.delta_rule, case, backend="reference", double=True)
    results = differentiate(ops.delta_rule, case, backend="triton-chunked")
    return relative_error(results, {"final_state": exact["final_state"]}), relative_error(results, exact)


@pytest.mark.slow
@pytest.mark.parametrize("card", [75, 80, 90])
@pytest.mark.parametrize(
    ("half", "dtype", "tolerance"),
    [
        ([], torch.float32, 2e-5),
        (["q", "k", "v", "beta", "decay"], torch.bfloat16, 2e-2),
        (["q", "k", "v", "beta", "decay"], torch.float16, 2e-3),
        (["v"], torch.bfloat16, 2e-2),  # as our layers give it under autocast
    ],
    ids=["float32", "bfloat16", "float16", "mixed"],
)
def test_each_cards_tiles_over_several_chunks_and_strips(card, half, dtype, tolerance, monkeypatch):
    from lrnn_kernels.delta_rule import gpu_chunked

    monkeypatch.setattr(
        gpu_chunked, "capability", lambda x, real=gpu_chunked.capability: min(card, 90 if x.is_cpu else real(x))
    )
    case = sample("delta_rule", 1, 70, 1, 40, 72)
    case["decay"] = case["decay"].sgn() * case["decay"].abs() ** 0.1  # so that the first chunk still matters at the end
    state_error, worst = chunked_errors(on_device(case, **dict.fromkeys(half, dtype)))
    assert state_error < (2e-5 if "k" not in half else 5e-5)
    assert worst < tolerance


@pytest.mark.skipif(DEVICE.type != "cuda", reason="it is about how tensor cores round")
@pytest.mark.parametrize("K", [40, 64, 128])
def test_the_chunked_kernel_passes_the_first_use_check_on_large_heads(K):
    assert chunked_errors(on_device(mirror(256, K)))[1] < probe.TOLERANCE


def test_half_precision_reaches_the_chunked_kernel_as_it_is():
    from lrnn_kernels.gpu_launch import rehearse

    case = on_device(sample("delta_rule", 1, 3, 1, 4, 4), k=torch.bfloat16, v=torch.float16)
    with rehearse(90) as rehearsal:
        ops.delta_rule(**case, backend="triton-chunked")
    arguments = rehearsal.launches[-1][1]
    assert [arguments[name].data_ptr() for name in "qkv"] == [case[name].data_ptr() for name in "qkv"]


def test_a_configuration_beyond_the_shared_memory_is_reported():
    row = {"card": 75, "shared": 81_920, "precisions": [], "tf32_instructions": 0}
    assert gpu_compile.problems(row) == ["needs 81920 bytes of shared memory"]


@pytest.mark.slow
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
def test_the_first_use_check_passes_a_sound_kernel_even_in_inference_mode(dtype):
    with warnings.catch_warnings(action="error", category=RuntimeWarning), torch.inference_mode():
        assert probe.trusted.__wrapped__("delta_rule", "triton-chunked", DEVICE, 16, dtype)


def rounded_to_tf32(x):
    return x + ((x.detach().view(torch.int32) & -(2**13)).view(torch.float32) - x.detach())


def faulty(fault):
    sound = ops.delta_rule

    def delta_rule(k, v, backend, **rest):
        if backend == "reference":
            return sound(k=k, v=v, backend=backend, **rest)
        if fault == "crash":
            raise RuntimeError("out of resource: shared memory")
        k, v = (rounded_to_tf32(k), v) if fault == "tf32" else (k, 2 * v - v.detach())
        return sound(k=k, v=v, backend="torch", **rest)

    return delta_rule


@pytest.mark.parametrize("fault", ["tf32", "wrong gradient", "crash"])
def test_auto_warns_and_falls_back_when_the_check_fails(fault, monkeypatch):
    check = probe.trusted.__wrapped__
    monkeypatch.setitem(probe.FUNCTIONS, "delta_rule", faulty(fault))
    monkeypatch.setattr(
        probe, "trusted", lambda operator, backend, device, *rest: check(operator, backend, DEVICE, *rest)
    )
    monkeypatch.setattr(dispatch, "obstacle", lambda *_: None)
    with pytest.warns(RuntimeWarning, match="failed its check"):
        assert (
            dispatch._choose("delta_rule", "auto", torch.device("cuda"), torch.float32, 64, True, torch.float32)
            == "torch"
        )


def test_half_precision_is_checked_on_its_own(monkeypatch):
    monkeypatch.setattr(dispatch, "obstacle", lambda *_: None)
    monkeypatch.setattr(probe, "trusted", lambda *question: question[-1] == torch.float32)
    chosen = [
        dispatch._choose("delta_rule", "auto", torch.device("cuda"), torch.float32, 64, True, keys)
        for keys in (torch.float32, torch.bfloat16)
    ]
    assert chosen == ["triton-chunked", "triton-recurrent"]
