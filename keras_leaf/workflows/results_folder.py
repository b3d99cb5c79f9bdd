"""The folder that results go to, which may hold the user's files or those of an earlier run."""

import os
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

from PIL import Image

from keras_leaf.console import counted, say, some_of
from keras_leaf.data.copies import content_hash
from keras_leaf.errors import InputError
from keras_leaf.files import OUTPUT_MARKER, is_output_folder, make_output_folder, whole

PICTURE_FOLDERS = ("masks", "overlays")
# What the start of each file holds, if this package wrote it. A spreadsheet may add quotes, so none count.
SIGNATURES = {
    "results.csv": b"file,status,reason",
    "summary.csv": b"not_measured,incidence_percent",
    "instances.json": b"{info: {}, images: [{id: 1, file_name",
    "predictions.csv": b"file,",
    "metrics.json": b"split: ",
    "report.html": b"<title>Leaf report</title>",
}
LONGEST_NAME = 255  # bytes


def claim(folder: Path, names: Iterable[str]) -> None:
    """Make the folder, unless writing these files and picture folders would replace or mix with the user's own."""
    for path in (folder / name for name in names):
        if path.exists() and not _is_ours(path):
            raise InputError(f"{path}: keras_leaf did not write it, so it is not replaced. Choose another --out.")
    make_output_folder(folder)


def _is_ours(path: Path) -> bool:
    if path.is_dir():
        return path.name in PICTURE_FOLDERS and is_output_folder(path)
    with path.open("rb") as file:
        start = file.read(2000).replace(b";", b",").replace(b'"', b"")
    return path.name in SIGNATURES and SIGNATURES[path.name] in start


def write_picture(picture: Image.Image, folder: Path, name: str, suffix: str, **settings: Any) -> Path:
    path = folder / f"{name}{suffix}"
    if len(encoded := os.fsencode(path.name)) > LONGEST_NAME:
        path = path.with_name(f"{path.name[:50]}-{content_hash(encoded)}{suffix}")
    make_output_folder(folder)
    with whole(path) as target:
        picture.save(target, **settings)
    return path


def say_stale(folder: Path, unwritten: Iterable[str], pictures: Collection[Path]) -> None:
    stale = [folder / name for name in unwritten if (folder / name).exists()]
    for home in (folder / name for name in PICTURE_FOLDERS if (folder / name / OUTPUT_MARKER).exists()):
        stale += sorted(path for path in home.rglob("*.[jp][pn]g") if path not in pictures)
    if names := [str(path.relative_to(folder)) for path in stale]:
        say(f"Left {counted(len(names), 'file')} in {folder} that this run did not write: {some_of(names)}.")
