"""The shell commands of the README and of the book's pages work.

The `sh` blocks of a page run in order, in one empty folder with a few sample files, and with training cut short.
A command that installs, downloads, or needs a GPU or a cluster is not run, but its arguments must parse.
A command of a kind that `follow` does not know fails the test.
"""

import argparse
import io
import re
import runpy
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import torch
from hurry import hurry

import lrnn_core
from lrnn_lab import cli
from lrnn_lab.sweeps import runner
from lrnn_lab.sweeps.config import locate
from support import ROOT

PAGES = {
    path.relative_to(ROOT).as_posix(): path.read_text(encoding="utf-8")
    for path in [ROOT / "README.md", *sorted((ROOT / "book").rglob("*.md"))]
}
MAKE = runpy.run_path(str(ROOT / "make.py"))
EXTRAS = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["optional-dependencies"]
UNHURRIED_TRAIN = lrnn_core.train
FILE_TOOLS = ("cat", "cp", "echo", "ls", "mkdir", "printf")


def commands(text):
    blocks = re.findall(r"^ *```(?:sh|bash|shell)\n(.*?)^ *```", text, re.M | re.S)
    lines = "".join(blocks).replace("\\\n", " ").splitlines()
    return [line.strip() for line in lines if shlex.split(line, comments=True)]


def write_samples(folder, text):
    """The files that the pages take for granted, and the TOML files that a page asks its reader to save."""
    (folder / "texts").mkdir()
    for name in ("README.md", "LICENSE", "make.py"):
        shutil.copy(ROOT / name, folder / "texts")
    (folder / "games.pgn").write_text("1. e4 e5 2. Nf3 Nc6 3. Bb5 a6 *\n")
    (folder / "submissions").mkdir()
    shutil.copy(ROOT / "homework/homework.ipynb", folder)
    shutil.copy(ROOT / "homework/assignment.ipynb", folder / "all-variants.ipynb")
    shutil.copy(ROOT / "homework/homework.ipynb", folder / "submissions/student.ipynb")
    for name, content in re.findall(r"`(\w+\.toml)`[^`]*```toml\n(.*?)```", text, re.S):
        (folder / name).write_text(content, encoding="utf-8")


class Parsed(Exception):
    """A program has accepted its arguments, and is stopped before it acts on them."""


def check_arguments(program, arguments):
    """`program` is the path of a script or the name of a module, and must use argparse."""

    def parse_and_stop(parser, *given, parse=argparse.ArgumentParser.parse_args):
        parse(parser, *given)
        raise Parsed

    with pytest.MonkeyPatch.context() as patch, pytest.raises(Parsed):
        patch.setattr(argparse.ArgumentParser, "parse_args", parse_and_stop)
        patch.setattr(sys, "argv", [program, *arguments])
        if program.endswith(".py"):
            runpy.run_path(str(ROOT / program), run_name="__main__")
        else:
            runpy.run_module(program, run_name="__main__")


def check_make(arguments):
    """These install, and the tests are themselves run by one. test_build, test_kit and test_gpu_check do their work."""
    match arguments:
        case [] | ["lint"] | ["slides"] | ["install"] | ["--help"]:
            pass
        case ["-p", *_]:
            check_arguments("book/_ext/chapters.py", arguments)
        case ["preview", name]:
            assert name == "NAME" or (ROOT / "notebooks" / f"{name}.ipynb").exists()
        case ["kit", *rest]:
            check_arguments("kit", rest)
        case ["gpu", "pack", *rest]:
            check_arguments("kernels/gpu_pack.py", rest)
        case ["gpu", *rest]:
            check_arguments("kernels/gpu_check.py", rest)
        case ["test" | "quick" | "exhaustive", *rest]:
            assert all(word in MAKE["PARTS"] or (ROOT / word).exists() for word in rest)
        case _:
            pytest.fail(f"make.py does not take {arguments}")


def check_pip(arguments):
    for extras in re.findall(r"\[(.*?)\]", " ".join(arguments)):
        assert set(extras.split(",")) <= set(EXTRAS)
    for file in re.findall(r"-r (\S+)", " ".join(arguments)):
        assert (ROOT / file).exists()


def shortened_sweep(config, monkeypatch):
    """A sweep trains in other processes, where `hurry` does not reach. So it keeps one run, of two steps.

    The book's own sweep `parity` takes only seconds a run, and keeps its steps so that its score can be checked.
    """
    monkeypatch.setattr(runner, "_filtered", lambda *given, choose=runner._filtered: choose(*given)[:1])
    if config == "parity":
        return config
    rest = re.sub(r"^(steps|test_words) = .*", "", locate(config).read_text(encoding="utf-8"), flags=re.M)
    copy = Path(config).with_suffix(".toml")
    copy.write_text(f"steps = 2\ntest_words = 2\n{rest}", encoding="utf-8")
    return str(copy)


def run_lrnn(arguments, typed):
    parsed = vars(cli.parser().parse_args(arguments))
    if parsed.get("scheduler") or parsed.get("data") or parsed.get("device", "auto") not in ("auto", "cpu"):
        return  # it needs a cluster, downloads or a GPU
    if parsed.get("ship"):
        return  # it would replace the package's own records
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(typed), encoding="utf-8"))
        if arguments[0] == "bench":
            arguments.append("--quick")
        if arguments[0] == "bench" or (parsed.get("model"), parsed.get("task")) == ("stochastic", "parity"):
            # Both take seconds. Two steps are too few to time, and too few for `lrnn harden` to prove anything.
            # On S5, `hurry` gives the run the shipped weights.
            patch.setattr(lrnn_core, "train", UNHURRIED_TRAIN)
        if arguments[0] == "sweep":
            arguments[arguments.index(parsed["config"])] = shortened_sweep(parsed["config"], patch)
        assert cli.main(arguments) == 0


def follow(line):
    """Do what a reader would with one line, in the current folder."""
    typed = b""
    if pipe := re.fullmatch(r"((?:echo|printf|cat) .*?) \| (lrnn .*)", line):
        typed = subprocess.check_output(["sh", "-c", pipe[1]])
        line = pipe[2]
    words = shlex.split(line, comments=True)
    while words and re.match(r"[A-Z_]+=", words[0]):
        del words[0]  # a variable for this command's environment
    match words:
        case ["lrnn" | ".venv/bin/lrnn", *arguments]:
            run_lrnn(arguments, typed)
        case ["python" | "python3", "make.py", *arguments]:
            check_make(arguments)
        case ["pip", *arguments] | ["python" | "python3" | "env/bin/python", "-m", "pip", *arguments]:
            check_pip(arguments)
        case ["python3", "-m", "venv", _]:
            subprocess.run([sys.executable, *words[1:], "--without-pip"], check=True)
        case ["env/bin/python", "-m", "jupyterlab"]:  # test_jupyter starts one
            assert Path(words[0]).exists()
        case ["python" | "python3", "-m", program, *arguments] | ["python" | "python3", program, *arguments]:
            check_arguments(program, arguments)  # our scripts measure or compile for a GPU
        case ["accelerate", "launch", *arguments]:
            from accelerate.commands.launch import launch_command_parser

            launch = launch_command_parser().parse_args(arguments)
            assert (launch.module, launch.training_script) == (True, "lrnn_lab")
            cli.parser().parse_args(launch.training_script_args)
        case [script, *_] if script.startswith(("scripts/", ".ci/")):  # they download
            subprocess.run(["bash", "-n", ROOT / script], check=True)
        case [tool, *_] if tool in (*FILE_TOOLS, "export"):
            subprocess.run(["sh", "-c", line], check=True)
        case _:
            pytest.fail(f"tests/book/test_shell_commands.py does not know how to run or check this line: {line}")


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page, text in PAGES.items() if commands(text)])
def test_the_commands_of_a_page(page, tmp_path, monkeypatch):
    hurry(monkeypatch)
    monkeypatch.chdir(tmp_path)
    write_samples(tmp_path, PAGES[page])
    threads = torch.get_num_threads()
    try:
        for line in commands(PAGES[page]):
            print(f"$ {line}")  # shown if it fails
            follow(line)
    finally:
        torch.set_num_threads(threads)  # --threads changes it


@pytest.mark.parametrize(
    ("line", "failure"),
    [
        ("lrnn train parity --out runs/a --epochs 3", SystemExit),
        ("lrnn train parity --out runs/a --model mamab", AssertionError),
        ("echo 1 | lrnn predict runs/never-trained -", AssertionError),
        ("lrnn sweep grid.toml --scheduler tcp://HOST:8786 --nodes 3", SystemExit),
        ("python3 make.py kit --platform amiga", SystemExit),
        ("python3 make.py tests", pytest.fail.Exception),
        ('pip install ".[notebook]"', AssertionError),
        ("cargo build", pytest.fail.Exception),
    ],
)
@pytest.mark.slow
def test_a_wrong_command_is_caught(line, failure, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(failure):
        follow(line)


@pytest.mark.parametrize("page", PAGES)
def test_commands_in_the_prose_name_real_subcommands_flags_and_extras(page, capsys):
    """These may be parts of commands, so they are not run."""
    for quoted in re.findall(r"(?<!`)`([^`\n]+)`", PAGES[page]):
        if subcommand := re.match(r"lrnn (lm (?:train|generate)|[a-z]+)\b", quoted):
            with pytest.raises(SystemExit, match="^0$"):
                cli.parser().parse_args([*subcommand[1].split(), "--help"])
            known = set(re.findall(r"--[\w-]+", capsys.readouterr().out))
            assert set(re.findall(r"--[\w-]+", quoted)) <= known, quoted
        elif make := re.search(r"make\.py ([a-z]+)", quoted):
            assert make[1] in MAKE["COMMANDS"], quoted
        elif quoted.startswith("pip install"):
            check_pip(shlex.split(quoted))


def test_the_help_of_make_py_lists_its_commands():
    listed = re.findall(r"^python3 make\.py (\w*)", MAKE["__doc__"], re.M)
    assert {name or "book" for name in listed} == set(MAKE["COMMANDS"])
