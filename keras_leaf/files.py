"""Finding files, and writing them whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from keras_leaf.console import counted, say, some_of
from keras_leaf.errors import InputError

PathName = str | os.PathLike[str]
OUTPUT_MARKER = ".keras-leaf-output"
STAGING = ".partial-"
CLUTTER = ("__MACOSX", "@eaDir", "$RECYCLE.BIN")


def bundled(name: str) -> Path:
    """`configs` or `saved_models`: inside an installed package, or beside it in a checkout."""
    package = Path(__file__).parent
    return package / name if (package / name).is_dir() else package.parent / name


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text. Save it again as UTF-8.") from None


def walk(folder: Path) -> list[Path]:
    """Every file below a folder, sorted, without system clutter and this package's own output folders."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder. Check the path.")
    found: list[Path] = []
    outputs: list[str] = []

    def descend(home: Path, ancestors: tuple[Path, ...]) -> None:
        for entry in sorted(os.scandir(home), key=lambda entry: entry.name):
            if entry.name.startswith(".") or entry.name in CLUTTER:
                continue
            path = home / entry.name
            if not entry.is_dir():
                found.append(path)
            elif (path / OUTPUT_MARKER).exists():
                outputs.append(str(path))
            elif (real := path.resolve()) not in ancestors:
                descend(path, (*ancestors, real))

    descend(folder, (folder.resolve(),))
    if outputs:
        say(
            f"Skipped {counted(len(outputs), 'output folder')} of keras_leaf: {some_of(outputs)}. "
            "If you put photos there, move them out."
        )
    return found


def is_output_folder(folder: Path) -> bool:
    """Whether this package made it, or may take it because it is new or empty."""
    return not folder.exists() or (folder / OUTPUT_MARKER).exists() or not any(folder.iterdir())


def make_output_folder(folder: Path) -> None:
    """Create a folder that later searches for photos skip. One that holds the user's files stays unmarked."""
    folder.mkdir(parents=True, exist_ok=True)
    if not any(folder.iterdir()):
        (folder / OUTPUT_MARKER).touch()


@contextmanager
def staging(parent: Path) -> Iterator[Path]:
    """A hidden scratch folder on the same disk as `parent`, so that a rename out of it is atomic."""
    parent.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix=STAGING, dir=parent))
    try:
        yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


@contextmanager
def whole(target: Path) -> Iterator[Path]:
    """Yield a path to write a file or folder to. It becomes `target` only if the block succeeds."""
    with staging(target.parent) as scratch:
        try:
            yield scratch / target.name
        except OSError as error:  # a full disk's error names no file
            raise OSError(error.errno, error.strerror or str(error), error.filename or str(target)) from error
        (scratch / target.name).replace(target)


def write_text(target: Path, text: str) -> None:
    with whole(target) as path:
        path.write_text(text, encoding="utf-8")
