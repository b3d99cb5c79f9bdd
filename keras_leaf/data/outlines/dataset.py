"""Find a folder's label files, and pair each with its photo."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from pydantic import ValidationError

from keras_leaf.console import counted, say, some_of
from keras_leaf.data.outlines.coco import read_coco
from keras_leaf.data.outlines.cvat import read_cvat
from keras_leaf.data.outlines.instance_images import InstanceImage
from keras_leaf.data.outlines.labelme import read_labelme
from keras_leaf.data.outlines.mask_images import LEGEND_FILES, MaskImage, read_legend
from keras_leaf.data.outlines.outlines import Labelled
from keras_leaf.data.outlines.pairing import Photos, masks_among, split_of
from keras_leaf.data.outlines.split_lists import is_split_list, with_listed_splits
from keras_leaf.data.outlines.voc import read_voc
from keras_leaf.data.outlines.yolo import read_yolo
from keras_leaf.data.photo_files import photos_among
from keras_leaf.data.photos import open_image, orientation_of, read_bytes
from keras_leaf.data.samples import Sample, split_in
from keras_leaf.errors import InputError, UnreadablePhoto
from keras_leaf.files import read_text, walk

# For each suffix, its parser and its readers. A reader returns nothing if the content is not its format.
READERS: dict[str, tuple[Callable[[Path], Any], list[Callable[[Path, Any], list[Labelled]]]]] = {
    ".json": (lambda path: json.loads(read_text(path)), [read_labelme, read_coco]),
    ".xml": (lambda path: ElementTree.fromstring(path.read_bytes().lstrip()), [read_voc, read_cvat]),
}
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
    if turned := [sample.file for sample in samples if _mask_may_be_turned(sample)]:
        say(
            f"EXIF turns {counted(len(turned), 'photo')} and not their masks, which are taken as upright: "
            f"{some_of(turned)}. If they were drawn on the photos as stored, turn them too."
        )
    return samples


def _mask_may_be_turned(sample: Sample) -> bool:
    """Where a turn changes the photo's shape, the mask's shape settles it."""
    if not isinstance(sample.annotation, MaskImage):
        return False
    with suppress(UnreadablePhoto):
        photo = open_image(sample.photo_bytes())
        turn = orientation_of(photo) if photo.format != "PNG" or "exif" in photo.info else 1  # spares a decode
        keeps_shape = 1 < turn <= 4 or (turn > 4 and photo.width == photo.height)
        return keeps_shape and orientation_of(open_image(read_bytes(sample.annotation.source))) == 1
    return False


def read_boxed(folder: Path) -> list[Sample]:
    """Samples whose `annotation` is `Outlines` with instances."""
    photos, labels, masks = _find(folder)
    paired = list(filter(None, map(_with_objects, masks)))
    if masks and not (labels or paired):
        raise InputError(
            f"{folder}: a mask of classes does not tell instances apart. Give boxes, polygons or SegmentationObject."
        )
    return _paired(folder, photos, labels, paired)


def _with_objects(label: Labelled) -> Labelled | None:
    """The mask of objects that lies beside a mask of classes."""
    classes = label.outlines
    home = classes.source.parent
    twin = home.parent / home.name.replace("Class", "Object") / classes.source.name
    if isinstance(classes, MaskImage) and twin != classes.source and twin.is_file():
        return Labelled(InstanceImage(twin, classes))
    return None


def _find(folder: Path) -> tuple[Photos, list[Labelled], list[Labelled]]:
    """The photos, the labels from label files, and those from mask images."""
    files = [path.relative_to(folder) for path in walk(folder)]
    files = [file for file in files if not any(map(PREVIEW_FOLDER.fullmatch, file.parts[:-1]))]
    pictures = [path.relative_to(folder) for path in photos_among(folder / file for file in files)]
    described = {file.with_suffix("") for file in files if file.suffix.lower() in (".xml", ".txt")}
    masks = {file for file in masks_among(pictures) if file.with_suffix("") not in described}
    photos = Photos(folder, [file for file in pictures if file not in masks])
    photos.split_lists = [file for file in files if is_split_list(file)]
    labels = [found for file in files if file.suffix.lower() in READERS for found in _read(folder / file, photos)]
    labels += read_yolo(folder, files, photos.has)
    legends = {file.parent: read_legend(folder / file) for file in files if file.name in LEGEND_FILES}
    drawn = [
        Labelled(MaskImage(folder / file, next((legends[up] for up in file.parents if up in legends), {})))
        for file in sorted(masks)
    ]
    return photos, labels, drawn


def _paired(folder: Path, photos: Photos, *kinds: Sequence[Labelled]) -> list[Sample]:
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
            split = split_in(file) or split_of(label, source)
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


def _read(path: Path, photos: Photos) -> Iterator[Labelled]:
    parse, readers = READERS[path.suffix.lower()]
    try:
        content = parse(path)
        for reader in readers:
            yield from reader(path, content)
    except json.JSONDecodeError as error:
        if error.msg != "Extra data" or photos.has(path.stem) or re.search('"(shapes|annotations)"', error.doc):
            raise InputError(f"{path}, line {error.lineno}: not valid JSON ({error.msg}). Save it again.") from None
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{path}: {'.'.join(map(str, first['loc'][:3]))}: {first['msg']}. Save it again.") from None
    except InputError:
        raise
    except (ElementTree.ParseError, ValueError, OverflowError, LookupError) as error:
        raise InputError(f"{path}: not a valid label file ({error}). Save it again.") from None
