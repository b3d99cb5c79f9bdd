"""Which files are photos."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np

from keras_leaf.console import counted, say, some_of
from keras_leaf.errors import InputError
from keras_leaf.files import PathName, walk

PhotoInput = PathName | np.ndarray
PHOTO_SUFFIX = re.compile(r"\.(jpe?g|jpe|jfif|gif|avif|png|webp|bmp|tiff?|hei[cf])", re.IGNORECASE)
RAW_SUFFIX = re.compile(r"\.(dng|cr[23]|nef|arw|orf|raf|rw2|jxl|jp2)", re.IGNORECASE)
# Labels, and the previews and backups that cameras and editors leave beside photos.
OTHER_SUFFIX = re.compile(r"\.(txt|json|xml|csv|thm|bak|orig|part|crdownload|.*~|.*_original)", re.IGNORECASE)
SIGNATURE = re.compile(
    rb"\xff\xd8\xff|\x89PNG|GIF8[79]a|BM....\0\0\0\0|II\*\0|MM\0\*|RIFF....WEBP|....ftyp(hei[cx]|mif1|avif)", re.DOTALL
)


def photos_among(files: Iterable[Path]) -> list[Path]:
    """By their extension or, where that says nothing, by their first bytes."""
    photos, skipped = [], []
    for file in files:
        if RAW_SUFFIX.fullmatch(file.suffix):
            skipped.append(str(file))
        elif PHOTO_SUFFIX.fullmatch(file.suffix) or (not OTHER_SUFFIX.fullmatch(file.suffix) and _is_signed(file)):
            photos.append(file)
    if skipped:
        say(f"Skipped {counted(len(skipped), 'photo')} in a raw or rare format: {some_of(skipped)}.")
    return photos


def _is_signed(file: Path) -> bool:
    if file.is_file():  # opening a pipe would wait for ever
        with suppress(OSError), file.open("rb") as content:
            return bool(SIGNATURE.match(content.read(12)))
    return False


def find_photos(inputs: Iterable[PhotoInput]) -> list[Path | np.ndarray]:
    """Replace each folder by the photos below it."""
    found: list[Path | np.ndarray] = []
    for item in inputs:
        if isinstance(item, np.ndarray):
            found.append(_checked_array(item))
        elif (path := Path(item)).is_dir():
            found += photos_among(walk(path))
        elif path.exists():
            found.append(path)
        else:
            raise InputError(f"{path}: no such file or folder. Check the path.")
    return found


def _checked_array(array: np.ndarray) -> np.ndarray:
    if array.dtype != np.uint8 or array.ndim != 3 or array.shape[2] != 3 or not array.size:
        raise InputError(
            f"A photo array must be uint8 RGB of shape (height, width, 3), not {array.dtype} {array.shape}."
        )
    return array
