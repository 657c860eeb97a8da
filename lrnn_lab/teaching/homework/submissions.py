"""Finding what each student handed in, in a folder as a course site exports it."""

import collections
import dataclasses
from collections.abc import Iterator
from pathlib import Path

_LEFT_BY_SYSTEMS = {"__macosx", "__pycache__", "thumbs.db", "desktop.ini"}
_ARCHIVES = {".zip", ".7z", ".rar", ".tar", ".gz", ".tgz"}


@dataclasses.dataclass(frozen=True)
class Submission:
    student: str
    notebook: Path | None
    notes: tuple[str, ...] = ()


def find(folder: Path) -> list[Submission]:
    """Every file appears, as a notebook to mark or in a note. Students keep the names that the site gave them.

    Canvas exports a file for each student, and Moodle a folder or a file.
    """
    if folder.is_file():
        raise ValueError(f"{folder} is a file; give the folder of the students' notebooks, unpacking it if need be")
    found = list(_in_shared_folder(folder, prefix=""))
    if not any(submission.notebook for submission in found):
        raise ValueError(f"{folder} holds no notebooks; put each student's there, as NAME.ipynb or in a folder NAME")
    return found


def _entries(folder: Path) -> list[Path]:
    return sorted(p for p in folder.iterdir() if not p.name.startswith(".") and p.name.lower() not in _LEFT_BY_SYSTEMS)


def _files(folder: Path) -> Iterator[Path]:
    for entry in _entries(folder):
        yield from _files(entry) if _is_folder(entry) else [entry]


def _is_folder(path: Path) -> bool:
    """A link is not followed, since it may lead in a circle."""
    return path.is_dir() and not path.is_symlink()


def _is_notebook(path: Path) -> bool:
    """A browser may add `.json` or `.txt` to the name, or put `.json` in place of `.ipynb`."""
    return path.name.lower().endswith((".ipynb", ".json", ".ipynb.txt"))


def _name(notebook: Path) -> str:
    stem = Path(notebook.stem)
    return stem.stem if stem.suffix.lower() == ".ipynb" else notebook.stem


def _not_marked(file: str) -> str:
    if Path(file).suffix.lower() in _ARCHIVES:
        return f"{file} is an archive; unpack it where it lies, and mark again"
    return f"{file} is not a notebook, and was not marked"


def _in_shared_folder(folder: Path, prefix: str) -> Iterator[Submission]:
    """A row for each file and each folder. Where two would get one name, they keep their endings."""
    entries = _entries(folder)
    names = {entry: _name(entry) if _is_notebook(entry) and entry.is_file() else entry.name for entry in entries}
    uses = collections.Counter(names.values())
    for entry in entries:
        student = prefix + (names[entry] if uses[names[entry]] == 1 else entry.name)
        if _is_folder(entry):
            yield from _in_students_folder(entry, student)
        elif _is_notebook(entry):
            yield Submission(student, entry)
        else:
            yield Submission(student, None, (_not_marked(entry.name),))


def _in_students_folder(folder: Path, student: str) -> Iterator[Submission]:
    """With several notebooks it may be a whole class or one student's drafts, so each file gets its own row."""
    files = list(_files(folder))
    notebooks = [file for file in files if _is_notebook(file)]
    if len(notebooks) > 1:
        yield from _in_shared_folder(folder, prefix=f"{student}/")
        return
    notes = [_not_marked(file.relative_to(folder).as_posix()) for file in files if file not in notebooks]
    yield Submission(student, notebooks[0] if notebooks else None, tuple(notes) if files else ("the folder is empty",))
