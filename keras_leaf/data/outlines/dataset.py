"""Find a folder's label files, and pair each with its photo."""

import re
from collections.abc import Sequence
from pathlib import Path

from keras_leaf.console import counted, say, some_of
from keras_leaf.data.outlines.formats import DataFolder, formats, read_labels
from keras_leaf.data.outlines.instance_images import objects_beside
from keras_leaf.data.outlines.mask_images import LEGEND_FILES, MaskImage, read_legend
from keras_leaf.data.outlines.outlines import Labelled
from keras_leaf.data.outlines.pairing import Photos, masks_among, split_of
from keras_leaf.data.outlines.split_lists import with_listed_splits
from keras_leaf.data.photo_files import photos_among
from keras_leaf.data.samples import Sample, split_in
from keras_leaf.errors import InputError
from keras_leaf.files import walk

# What exporters write beside the masks: pictures for the eye, and one colour for each instance.
PREVIEW_FOLDER = re.compile(r".*visuali[sz]ation|segmentationobject.*|overlays", re.IGNORECASE)


def read_outlined(folder: Path) -> list[Sample]:
    """Samples whose `annotation` is `Outlines` that can be painted."""
    data, labels, masks = _find(folder)
    boxed = [label for label in labels if label.outlines.has_boxes]
    # Where a photo has both, the outlines are the source of the mask. Boxes come last, as VOC keeps them beside masks.
    samples = _paired(data, [label for label in labels if not label.outlines.has_boxes], masks, boxed)
    if first := next((sample for sample in samples if sample.annotation.has_boxes), None):
        raise InputError(f"{first.annotation.source}: {first.file} has a box, and a box is no lesion. Export polygons.")
    masked = [sample for sample in samples if isinstance(sample.annotation, MaskImage)]
    if turned := [sample.file for sample in masked if sample.annotation.may_be_turned(sample.path)]:
        say(
            f"EXIF turns {counted(len(turned), 'photo')} and not their masks, which are taken as upright: "
            f"{some_of(turned)}. If they were drawn on the photos as stored, turn them too."
        )
    return samples


def read_boxed(folder: Path) -> list[Sample]:
    """Samples whose `annotation` is `Outlines` with instances."""
    data, labels, masks = _find(folder)
    paired = list(filter(None, map(objects_beside, masks)))
    if masks and not (labels or paired):
        raise InputError(
            f"{folder}: a mask of classes does not tell instances apart. Give boxes, polygons or SegmentationObject."
        )
    return _paired(data, labels, paired)


def _find(root: Path) -> tuple[DataFolder, list[Labelled], list[Labelled]]:
    """The folder's files, the labels from label files, and those from mask images."""
    files = [path.relative_to(root) for path in walk(root)]
    files = [file for file in files if not any(map(PREVIEW_FOLDER.fullmatch, file.parts[:-1]))]
    pictures = [path.relative_to(root) for path in photos_among(root / file for file in files)]
    # A picture beside its own label file is a photo, wherever it lies. Masks, though, are often kept with their JSON.
    suffixes = {own.suffix for own in formats()} - {".json"}
    described = {file.with_suffix("") for file in files if file.suffix.lower() in suffixes}
    masks = {file for file in masks_among(pictures) if file.with_suffix("") not in described}
    data = DataFolder(root, files, Photos(root, [file for file in pictures if file not in masks]))
    legends = {file.parent: read_legend(root / file) for file in files if file.name in LEGEND_FILES}
    drawn = [
        Labelled(MaskImage(root / file, next((legends[up] for up in file.parents if up in legends), {})))
        for file in sorted(masks)
    ]
    return data, read_labels(data), drawn


def _paired(data: DataFolder, *kinds: Sequence[Labelled]) -> list[Sample]:
    """The first kind of label that a photo has wins. A photo without any is left out, never taken as empty."""
    folder, photos = data.root, data.photos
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
        names = ", ".join(own.name for own in formats())
        raise InputError(
            f"{folder}: no photo with labels found. Give label files ({names}), or for lesions "
            "'images' and 'masks' folders."
        )
    if bare := [file.as_posix() for file in photos.files if file not in samples]:
        say(f"Left out {counted(len(bare), 'photo')} with no label file: {some_of(bare)}.")
    if orphans:
        say(f"Left out {counted(len(orphans), 'label')} with no photo: {some_of(orphans)}.")
    return with_listed_splits(folder, [samples[file] for file in sorted(samples)], data.files)
