"""Find a folder's label files, and pair each with its photo."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import Any
from unicodedata import normalize
from xml.etree import ElementTree

from pydantic import ValidationError

from keras_leaf.console import counted, say, some_of
from keras_leaf.data.outlines.coco import read_coco
from keras_leaf.data.outlines.cvat import read_cvat
from keras_leaf.data.outlines.labelme import read_labelme
from keras_leaf.data.outlines.mask_images import LEGEND_FILES, MaskImage, read_legend
from keras_leaf.data.outlines.outlines import Labelled
from keras_leaf.data.outlines.split_lists import is_split_list, with_listed_splits
from keras_leaf.data.outlines.voc import read_voc
from keras_leaf.data.outlines.yolo import read_yolo
from keras_leaf.data.photos import is_photo
from keras_leaf.data.samples import Sample, split_in, split_named
from keras_leaf.errors import InputError
from keras_leaf.files import read_text, walk

# For each suffix, its parser and its readers. A reader returns nothing if the content is not its format.
READERS: dict[str, tuple[Callable[[Path], Any], list[Callable[[Path, Any], list[Labelled]]]]] = {
    ".json": (lambda path: json.loads(read_text(path)), [read_labelme, read_coco]),
    ".xml": (lambda path: ElementTree.fromstring(path.read_bytes().lstrip()), [read_voc, read_cvat]),
}
MASK_WORDS = r"masks?|labels?|annotations?|anns?|gt|ground[ _-]?truths?|seg|segmentations?"
MASK_FOLDER = re.compile(rf"(.*[ _-])?({MASK_WORDS})([ _-].*)?|segmentationclass(png)?", re.IGNORECASE)
MASK_SUFFIX = re.compile(rf"[ _.-]({MASK_WORDS})$", re.IGNORECASE)
PHOTO_FOLDER = re.compile(r"(.*[ _-])?(jpeg)?(images?|imgs?|photos?)([ _-].*)?", re.IGNORECASE)
# What exporters write beside the masks: pictures for the eye, and one colour for each instance.
PREVIEW_FOLDER = re.compile(r".*visuali[sz]ation|segmentationobject.*|overlays", re.IGNORECASE)


def read_outlined(folder: Path) -> list[Sample]:
    """Samples whose `annotation` is `Outlines` that can be painted."""
    photos, labels, masks = _find(folder)
    boxed = [label for label in labels if label.outlines.has_boxes]
    # Where a photo has both, the outlines are the source of the mask. Boxes come last, as VOC keeps them beside masks.
    samples = _paired(folder, photos, [label for label in labels if not label.outlines.has_boxes], masks, boxed)
    if first := next((sample for sample in samples if sample.annotation.has_boxes), None):
        raise InputError(f"{first.annotation.source}: {first.file} has a box, and a box is no lesion. Export polygons.")
    return samples


def read_boxed(folder: Path) -> list[Sample]:
    """Samples whose `annotation` is `Outlines` with instances."""
    photos, labels, masks = _find(folder)
    if masks and not labels:
        raise InputError(f"{folder}: a mask image does not tell instances apart. Give boxes or polygons.")
    return _paired(folder, photos, labels)


def _find(folder: Path) -> tuple["_Photos", list[Labelled], list[Labelled]]:
    """The photos, the labels from label files, and those from mask images."""
    files = [path.relative_to(folder) for path in walk(folder)]
    files = [file for file in files if not any(map(PREVIEW_FOLDER.fullmatch, file.parts[:-1]))]
    pictures = [file for file in files if is_photo(file)]
    described = {file.with_suffix("") for file in files if file.suffix.lower() in (".xml", ".txt")}
    masks = {file for file in _masks_among(pictures) if file.with_suffix("") not in described}
    photos = _Photos(folder, [file for file in pictures if file not in masks])
    photos.split_lists = [file for file in files if is_split_list(file)]
    labels = [found for file in files if file.suffix.lower() in READERS for found in _read(folder / file)]
    labels += read_yolo(folder, files, lambda stem: _key(stem) in photos.named)
    legends = {file.parent: read_legend(folder / file) for file in files if file.name in LEGEND_FILES}
    drawn = [
        Labelled(MaskImage(folder / file, next((legends[up] for up in file.parents if up in legends), {})))
        for file in sorted(masks)
    ]
    return photos, labels, drawn


def _paired(folder: Path, photos: "_Photos", *kinds: Sequence[Labelled]) -> list[Sample]:
    """The first kind of label that a photo has wins. A photo without any is left out, never taken as empty."""
    samples: dict[Path, Sample] = {}
    orphans = []
    for kind in kinds:
        claimed: dict[Path, Path] = {}
        for label in kind:
            source = label.outlines.source.relative_to(folder)
            file = photos.of(label, source)
            if file is None and not label.embedded:
                orphans.append(source.as_posix() if label.by_stem else str(label.photo_name))
                continue
            file = file or source
            if file in claimed:
                raise InputError(f"{folder / file}: both {claimed[file]} and {source} label it. Keep one of them.")
            claimed[file] = source
            split = split_in(file) or _split_of(label, source)
            samples.setdefault(file, Sample(file.as_posix(), folder / file, split, "", label.outlines, label.embedded))

    if not samples:
        raise InputError(
            f"{folder}: no photo with labels found. Give COCO, Labelme, VOC, CVAT or YOLO files, or for lesions "
            "'images' and 'masks' folders."
        )
    if bare := [file.as_posix() for file in photos.files if file not in samples]:
        say(f"Left out {counted(len(bare), 'photo')} with no label file: {some_of(bare)}.")
    if orphans:
        say(f"Left out {counted(len(orphans), 'label')} with no photo: {some_of(orphans)}.")
    return with_listed_splits(folder, [samples[file] for file in sorted(samples)], photos.split_lists)


def _read(path: Path) -> Iterator[Labelled]:
    parse, readers = READERS[path.suffix.lower()]
    try:
        content = parse(path)
        for reader in readers:
            yield from reader(path, content)
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: not valid JSON ({error.msg}). Save it again.") from None
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{path}: {'.'.join(map(str, first['loc'][:3]))}: {first['msg']}. Save it again.") from None
    except InputError:
        raise
    except (ElementTree.ParseError, ValueError, OverflowError, LookupError) as error:
        raise InputError(f"{path}: not a valid label file ({error}). Save it again.") from None


def _masks_among(pictures: Sequence[Path]) -> set[Path]:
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


def _split_of(label: Labelled, source: Path) -> str | None:
    """From the label file's folders or, for a file of many photos, its name, as in instances_train2017.json."""
    words = [] if label.by_stem else re.findall("[a-z]+", source.stem.lower())
    return split_in(source) or next(filter(None, map(split_named, words)), None)


def _key(name: str) -> str:
    return normalize("NFC", name).casefold()


class _Photos:
    def __init__(self, folder: Path, files: Iterable[Path]) -> None:
        self.folder, self.files = folder, list(files)
        self.split_lists: list[Path] = []
        self.named: defaultdict[str, list[Path]] = defaultdict(list)
        self.beside: defaultdict[tuple[Path, str], list[Path]] = defaultdict(list)
        self.places = self._folders({part for file in self.files for part in file.parts[:-1]})
        for file in self.files:
            self.named[_key(file.stem)].append(file)
            self.named[_key(file.name)].append(file)
            self.beside[file.parent, _key(file.stem)].append(file)

    def of(self, label: Labelled, source: Path) -> Path | None:
        """The photo of that name whose folders are most like the label file's."""
        given = PurePosixPath((label.photo_name or "").replace("\\", "/"))
        names = [source.stem, MASK_SUFFIX.sub("", source.stem)] if label.by_stem else []
        found = next((files for name in [*names, given.name, given.stem] if (files := self.named.get(_key(name)))), [])
        if label.by_stem and len(found) > 1 and (near := self.beside.get((source.parent, _key(found[0].stem)))):
            found = near  # spares comparing it with every folder's photo of that name
        split = _split_of(label, source)
        found = [file for file in found if not split or split_in(file) in (None, split)]
        if own := self._folders(source.parts[:-1]) & self.places:  # plot B's label is not for plot A's photo
            found = [file for file in found if own <= (folders := self._folders(file.parts[:-1])) or folders < own]
        wanted = self._folders([*source.parts[:-1], *given.parts[:-1]])

        def likeness(file: Path) -> tuple[int, int, bool]:
            folders = self._folders(file.parts[:-1])
            return len(folders & wanted), -len(folders - wanted), _key(file.name) == _key(given.name)

        found.sort(key=likeness, reverse=True)
        if len(found) > 1 and likeness(found[0]) == likeness(found[1]):
            raise InputError(f"{self.folder / source}: it fits both {found[0]} and {found[1]}. Rename one of them.")
        return found[0] if found else None

    @staticmethod
    def _folders(parts: Iterable[str]) -> set[str]:
        plain = (
            part
            for part in parts
            if not split_named(part) and not (MASK_FOLDER.fullmatch(part) or PHOTO_FOLDER.fullmatch(part))
        )
        return set(map(_key, plain))
