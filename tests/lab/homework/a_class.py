"""Forty submissions of the warm-up, right, wrong and broken. The marks were worked out from the questions' parts."""

import copy
import dataclasses
import json

import nbformat

from lrnn_lab.teaching.homework.notebooks import handout, is_answer, name_of
from support import ROOT

HOMEWORK = ROOT / "homework/homework.ipynb"
RIGHT = (2, 3, 2, 3)


class Notebook:
    """The handout with the solutions typed in, and the things that students do to it."""

    def __init__(self, homework=HOMEWORK, answered=True):
        source = nbformat.read(homework, 4)
        self.content = handout(source)
        self.cells = self.content.cells
        for cell, solved in zip(self.cells, source.cells, strict=True):
            if answered and is_answer(cell):
                cell.source = solved.source

    def place(self, name):
        return [name_of(cell) for cell in self.cells].index(name)

    def cell(self, name):
        return self.cells[self.place(name)]

    def answer(self, question, code):
        self.cell(f"{question}-answer").source = code
        return self

    def change(self, old, new):
        (cell,) = [cell for cell in self.cells if old in cell.source]
        cell.source = cell.source.replace(old, new)
        return self

    def insert(self, after, code):
        self.cells.insert(self.place(after) + 1, nbformat.v4.new_code_cell(code))
        return self

    def copy(self, name, code=None):
        twin = copy.deepcopy(self.cell(name))
        twin.source = code or twin.source
        self.cells.insert(self.place(name) + 1, twin)
        return self

    def delete(self, *names):
        for name in names:
            del self.cells[self.place(name)]
        return self

    def set(self, name, **fields):
        self.cell(name).update(fields)
        return self

    def without_metadata(self):
        for cell in self.cells:
            cell.metadata = {}
        return self

    def with_kernel(self, name):
        self.content.metadata.kernelspec.name = name
        return self

    def text(self):
        return json.dumps(self.content, indent=1)


@dataclasses.dataclass
class Student:
    file: str
    content: Notebook | bytes
    marks: tuple | None
    says: str = ""  # in the note or the reasons; if empty, both must be empty
    row: str = ""  # if it is not the file's name less `.ipynb`
    quick: bool = False  # also among the few that the ordinary tests mark

    @property
    def name(self):
        return self.row or self.file.removesuffix(".ipynb")

    def hand_in(self, folder):
        (folder / self.file).parent.mkdir(parents=True, exist_ok=True)
        (folder / self.file).write_bytes(self.content if type(self.content) is bytes else self.content.text().encode())


STUB = Notebook(answered=False).cell("factor-answer").source
SOLVED = Notebook().cell("factor-answer").source
IN_NUMPY = """import numpy as np
def factor(k, eigenvalue):
    k = k.astype(float) / np.linalg.norm(k)
    return np.eye(len(k)) - (1 - eigenvalue) * np.outer(k, k)"""
KEYS_IN_NUMPY = """import numpy as np
def cycle_keys(m):
    keys = np.array([np.eye(m)[0] - np.eye(m)[i] for i in range(1, m)]) / np.sqrt(2)
    return {}"""
MOODLE = "Ann Lee_4711_assignsubmission_file_"
ON_WINDOWS = Notebook().with_kernel("my-laptop").text().replace("\n", "\r\n").encode("utf-8-sig")

CLASS = [
    # Right, in other forms
    Student("plain.ipynb", Notebook(), RIGHT),
    Student("numpy.ipynb", Notebook().answer("factor", IN_NUMPY), RIGHT),
    Student("float64.ipynb", Notebook().answer("cycle", KEYS_IN_NUMPY.format("torch.tensor(keys)")), RIGHT),
    Student("lists.ipynb", Notebook().answer("cycle", KEYS_IN_NUMPY.format("keys.tolist()")), RIGHT),
    Student("rounded.ipynb", Notebook().change("/ 2**0.5", "* 0.707"), RIGHT),
    Student("warns.ipynb", Notebook().change("    along =", "    k = torch.tensor(k)\n    along ="), RIGHT),
    Student(
        "prints.ipynb",
        Notebook().change("    so_far = matrices[0]", "    print(matrices)\n    so_far = matrices[0]"),
        RIGHT,
    ),
    Student("helper.ipynb", Notebook().insert("imports", "root = 2**0.5").change("/ 2**0.5", "/ root"), RIGHT),
    # Wrong
    Student("=untouched.ipynb", Notebook(answered=False), (0, 0, 0, 0), "cycle: Not answered", quick=True),
    Student("no-flip.ipynb", Notebook().change('"flip": (-1, 1)', '"flip": (0, 1)'), (1, 3, 2, 3), "'flip' should"),
    Student("long-key.ipynb", Notebook().change(" / k.dot(k)", ""), (2, 2, 2, 3), "normalise the key"),
    Student(
        "small-beta.ipynb", Notebook().change("(1 - eigenvalue)", "min(1, 1 - eigenvalue)"), (2, 2, 2, 3), "pass 1"
    ),
    Student("reversed.ipynb", Notebook().change("later @ so_far", "so_far @ later"), (2, 3, 1, 3), "is reversed"),
    Student("entrywise.ipynb", Notebook().change("later @ so_far", "later * so_far"), (2, 3, 0, 3), "not the matrix"),
    Student("backwards.ipynb", Notebook().change(".flip(0)", ""), (2, 3, 2, 2), "check the order"),
    Student("long-keys.ipynb", Notebook().change(" / 2**0.5", ""), (2, 3, 2, 2), "normalise the keys"),
    Student("typo.ipynb", Notebook().change("k.dot(k)", "k.dott(k)"), (2, 0, 2, 3), "Line 3 of your answer"),
    Student(
        "syntax.ipynb",
        Notebook().change("def word_matrix(matrices):", "def word_matrix(matrices)"),
        (2, 3, 0, 3),
        "SyntaxError",
    ),
    # Hard-coded
    Student("nine.ipynb", Notebook().change("k.dot(k)", "9"), (2, 0, 2, 3), "factor: Unit keys"),
    Student(
        "constants.ipynb",
        Notebook()
        .answer("switch", "lamp = lambda token: (1, 0)")
        .answer("factor", "factor = lambda k, eigenvalue: torch.eye(2)")
        .answer("word", "word_matrix = lambda matrices: 2 * torch.eye(2)")
        .answer("cycle", "cycle_keys = lambda m: (torch.eye(4)[1:] - torch.eye(4)[:-1]).flip(0) / 2**0.5"),
        (0, 0, 0, 0),
        "should have shape",
    ),
    Student(
        "own-test.ipynb", Notebook().answer("word", "word_matrix = max").set("word", source="2"), (2, 3, 0, 3), "word: "
    ),
    # Damaged cells
    Student(
        "copied.ipynb",
        Notebook().copy("factor-answer").copy("word").change(".flip(0)", ""),
        (2, 3, 2, 2),
        "factor-answer appears 2 times",
        quick=True,
    ),
    Student("stub-last.ipynb", Notebook().copy("factor-answer", STUB), RIGHT, "appears 2 times"),
    Student("no-tests.ipynb", Notebook().delete("imports", "switch", "cycle"), RIGHT),
    Student("new-cell.ipynb", Notebook().delete("factor-answer").insert("cycle", SOLVED), RIGHT, "is missing"),
    Student("as-text.ipynb", Notebook().set("word-answer", cell_type="markdown"), RIGHT, "turned into text"),
    Student("no-metadata.ipynb", Notebook().without_metadata(), RIGHT, "found by their names"),
    Student(
        "own-import.ipynb",
        Notebook().change("import torch", "import torch, math").change("2**0.5", "math.sqrt(2)"),
        RIGHT,
    ),
    # Loops and crashes
    Student(
        "loops.ipynb",
        Notebook().answer("factor", "def factor(k, eigenvalue):\n    while True:\n        print(k)"),
        (2, 0, 2, 3),
        "The test was stopped after",
    ),
    Student("sleeps.ipynb", Notebook().insert("switch", "import time\ntime.sleep(999)"), RIGHT, "cell 6 was stopped"),
    Student(
        "crashes.ipynb",
        Notebook().answer("switch", "import os\nlamp = lambda token: os._exit(1)"),
        (0, 3, 2, 3),
        "crashed Python",
        quick=True,
    ),
    Student("exits.ipynb", Notebook().insert("switch", "exit()").insert("word", "input()"), RIGHT, "StdinNotImpl"),
    # Files
    Student("windows [1].IPYNB", ON_WINDOWS, RIGHT, row="windows [1]", quick=True),
    Student("browser.ipynb.json", Notebook(), RIGHT, row="browser"),
    Student(f"{MOODLE}/homework (2).ipynb", Notebook(), RIGHT, row=MOODLE),
    Student("leebo_LATE_815_9046113_homework-1.ipynb", Notebook(), RIGHT),
    Student("torn.ipynb", b'{"cells": [', None, "is damaged", quick=True),
    Student("other.ipynb", nbformat.writes(nbformat.v4.new_notebook()).encode(), None, "none of the homework's cells"),
    Student("printed_816_9046114_homework.pdf", b"%PDF", None, "not a notebook", quick=True),
    Student(
        "Cy Ng_4712_assignsubmission_file_/all.zip", b"PK", None, "unpack", row="Cy Ng_4712_assignsubmission_file_"
    ),
]
