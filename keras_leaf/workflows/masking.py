"""Masks: boxes in; COCO files and a contact sheet out."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np

from keras_leaf.console import counted, say
from keras_leaf.data.box_masks.stencils import METHODS, box_made
from keras_leaf.data.outlines.coco_writer import Annotation, CocoWriter, annotation
from keras_leaf.data.outlines.dataset import read_boxed
from keras_leaf.data.outlines.instances import Instance, Patch
from keras_leaf.data.outlines.organ_classes import say_unused, with_organ_classes
from keras_leaf.data.photos import Size, upright_size
from keras_leaf.data.samples import Sample, split_named
from keras_leaf.errors import InputError, UnreadablePhoto, suggestion
from keras_leaf.files import PathName, is_output_folder, make_output_folder
from keras_leaf.parallel import parallel_map
from keras_leaf.recipe import OrganClasses
from keras_leaf.reports.overlays import Mark, canvas, marked
from keras_leaf.reports.plots import plot_sheet

PHOTOS_SHOWN = 20


class Masked(NamedTuple):
    instances: Sequence[Instance]
    size: Size
    annotations: list[Annotation]
    picture: np.ndarray | None


def make_masks(data: PathName, out: PathName, grabcut: str = "guided", redraw: bool = False) -> Counter[str]:
    """Return how many masks were `made`, `kept` or came out `empty`, and how many photos were `unreadable`."""
    if grabcut not in METHODS:
        raise InputError(f"Unknown grabcut '{grabcut}'. {suggestion(grabcut, METHODS)}")
    folder, out = Path(data), Path(out)
    samples = with_organ_classes(read_boxed(folder), OrganClasses(), folder)
    targets = _targets(samples, folder, out)
    make_output_folder(out)
    shown = {sample.file for sample in samples[:: -(-len(samples) // PHOTOS_SHOWN)]}

    def process(sample: Sample) -> Masked | UnreadablePhoto:
        try:
            return _masked(sample, redraw, grabcut, sample.file in shown)
        except UnreadablePhoto as error:
            return error

    names = [label.name for label in samples[0].annotation.labels]
    writers: defaultdict[str | None, CocoWriter] = defaultdict(lambda: CocoWriter(names))
    counts: Counter[str] = Counter()
    kept, sheet = [], []
    for sample, outcome in zip(samples, parallel_map(process, samples, "Making masks"), strict=True):
        if isinstance(outcome, UnreadablePhoto):
            say(f"Left out {sample.path}: {outcome}.")
            counts["unreadable"] += 1
            continue
        instances, size, annotations, picture = outcome
        sheet += [] if picture is None else [(picture, sample.file[-40:])]
        writers[sample.split].add(_within_split(sample.file), size, annotations)
        kept.append((sample, instances))
        counts.update("made" if own["from_box"] else "kept" for own in annotations if not own["iscrowd"])
        counts["empty"] += sum(not own["area"] for own in annotations)
    if not kept:
        raise InputError(f"{folder}: none of the photos can be read. Check the files listed above.")
    say_unused(kept)
    for split, writer in writers.items():
        writer.write(targets[split])
    plot_sheet(sheet, f"Masks of {len(sheet)} of the {counted(len(kept), 'photo')}", out / "contact_sheet.png")
    notes = [f"kept {counted(counts['kept'], 'outline')} of the labels"] if counts["kept"] else []
    notes += [f"{counts['empty']:,} are empty"] if counts["empty"] else []
    say("; ".join([f"Made {counted(counts['made'], 'mask')} from boxes", *notes]) + ".")
    say(f"Wrote {', '.join(str(targets[split]) for split in writers)}. Check {out / 'contact_sheet.png'} by eye.")
    return +counts


def _targets(samples: Sequence[Sample], folder: Path, out: Path) -> dict[str | None, Path]:
    """Each split's file, if writing it harms nothing."""
    targets = {sample.split: out / (sample.split or "") / "annotations.json" for sample in samples}
    sources = {source.resolve() for source in {sample.annotation.outlines.source for sample in samples}}
    is_ours = is_output_folder(out)
    for target in targets.values():
        if target.resolve() in sources or (target.exists() and not is_ours):
            raise InputError(f"{target}: it would be overwritten. Choose another --out.")
    if out.resolve() == folder.resolve() or (out.resolve().is_relative_to(folder.resolve()) and not is_ours):
        raise InputError(f"{out}: the photos would have two sets of labels. Choose a new folder for --out.")
    return targets


def _masked(sample: Sample, redraw: bool, grabcut: str, pictured: bool) -> Masked:
    photo = sample.photo_bytes()
    size = upright_size(photo)
    instances = sample.annotation.instances(size)
    made, annotations, marks = box_made(photo, instances, redraw, grabcut), [], []
    for index, own in enumerate(instances):
        patch = Patch.stretched(made[index], own.box) if index in made else own.patch()
        annotations.append(annotation(own.name, own.box, patch, size, iscrowd=int(own.crowd), from_box=index in made))
        marks += [Mark(own.box, patch.stencil(own.box, 96))] if pictured else []
    picture = np.asarray(marked(canvas(photo, 512), marks, size, boxes=True)) if pictured else None
    return Masked(instances, size, annotations, picture)


def _within_split(file: str) -> str:
    first, *rest = PurePosixPath(file).parts
    return "/".join(rest) if rest and split_named(first) else file
