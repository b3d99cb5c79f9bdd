"""Tell masks from photos, and find the photo of each label."""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePosixPath
from unicodedata import normalize

from keras_leaf.data.outlines.outlines import Labelled
from keras_leaf.data.samples import split_in, split_named
from keras_leaf.errors import InputError

MASK_WORDS = r"masks?|labels?|annotations?|anns?|gt|ground[ _-]?truths?|seg|segmentations?"
MASK_FOLDER = re.compile(rf"(.*[ _-])?({MASK_WORDS})([ _-].*)?|segmentationclass(png)?", re.IGNORECASE)
MASK_SUFFIX = re.compile(rf"[ _.-]({MASK_WORDS})$", re.IGNORECASE)
PHOTO_WORDS = r"(jpeg)?(images?|imgs?|photos?)"
PHOTO_FOLDER = re.compile(rf"(.*[ _-])?{PHOTO_WORDS}([ _-].*)?", re.IGNORECASE)
KIND_WORD = re.compile(rf"{MASK_WORDS}|ground|truths?|segmentation\w+|{PHOTO_WORDS}")


def masks_among(pictures: Sequence[Path]) -> set[Path]:
    """A folder that every picture is in says nothing about any of them."""
    shared = len(Path(os.path.commonpath([file.parent for file in pictures])).parts) if pictures else 0

    def is_mask(file: Path) -> bool:
        for part in reversed(file.parts[shared:-1]):
            if MASK_FOLDER.fullmatch(part):
                return True
            if PHOTO_FOLDER.fullmatch(part):
                break
        return bool(MASK_SUFFIX.search(file.stem))

    return set(filter(is_mask, pictures))


def split_of(label: Labelled, source: Path) -> str | None:
    """From the label file's folders or, for a file of many photos, its name, as in instances_train2017.json."""
    words = [] if label.by_stem else re.findall("[a-z]+", source.stem.lower())
    return split_in(source) or next(filter(None, map(split_named, words)), None)


def _key(name: str) -> str:
    return normalize("NFC", name).casefold()


class Photos:
    def __init__(self, folder: Path, files: Iterable[Path]) -> None:
        self.folder, self.files = folder, dict.fromkeys(files)  # in order, and quick to look up
        self.named: defaultdict[str, list[Path]] = defaultdict(list)
        self.beside: defaultdict[tuple[Path, str], list[Path]] = defaultdict(list)
        self.places = self._folders({part for file in self.files for part in file.parts[:-1]})
        for file in self.files:
            for name in {_key(file.stem), _key(file.name)}:
                self.named[name].append(file)
            self.beside[file.parent, _key(file.stem)].append(file)

    def has(self, name: str) -> bool:
        return _key(name) in self.named

    def of(self, label: Labelled, source: Path) -> Path | None:
        """The photo of that name whose folders are most like the label file's."""
        given = PurePosixPath((label.photo_name or "").replace("\\", "/"))
        if not label.by_stem and (exact := self._at(given, source)):
            return exact
        names = [source.stem, MASK_SUFFIX.sub("", source.stem)] if label.by_stem else []
        found = next((files for name in [*names, given.name, given.stem] if (files := self.named.get(_key(name)))), [])
        if label.by_stem and len(found) > 1 and (near := self.beside.get((source.parent, _key(found[0].stem)))):
            found = near  # spares comparing it with every folder's photo of that name
        split = split_of(label, source) or (None if label.by_stem else split_in(given))
        found = [file for file in found if not split or split_in(file) in (None, split)]
        claimed = source.parts[:-1] + (() if label.by_stem else given.parts[:-1])
        if own := self._folders(claimed) & self.places:  # plot B's label is not for plot A's photo
            found = [file for file in found if own <= (folders := self._folders(file.parts[:-1])) or folders < own]
        wanted = self._folders([*source.parts[:-1], *given.parts[:-1]])

        def likeness(file: Path) -> tuple[int, int, bool]:
            folders = self._folders(file.parts[:-1])
            return len(folders & wanted), -len(folders - wanted), _key(file.name) == _key(given.name)

        found.sort(key=likeness, reverse=True)
        if len(found) > 1 and likeness(found[0]) == likeness(found[1]):
            raise InputError(f"{self.folder / source}: it fits both {found[0]} and {found[1]}. Rename one of them.")
        return found[0] if found else None

    def _at(self, given: PurePosixPath, source: Path) -> Path | None:
        """A path with folders, from the label file's folder or the data's."""
        paths = (posixpath.normpath(start / given) for start in (source.parent, Path()) if len(given.parts) > 1)
        return next((file for file in map(Path, paths) if file in self.files), None)

    @staticmethod
    def _folders(parts: Iterable[str]) -> set[str]:
        """What their names say besides the split and the kind of file: "day1_images" says "day1"."""
        names = (re.split(r"[ _-]+", _key(part)) for part in parts if not split_named(part))
        return {" ".join(word for word in words if not KIND_WORD.fullmatch(word)) for words in names} - {""}
