"""A stencil for each instance: its mask within its box, stretched to a small square."""

from collections import Counter
from collections.abc import Sequence

import cv2
import numpy as np

from keras_leaf.console import say
from keras_leaf.data.box_masks import guided, paper
from keras_leaf.data.cache import cached_arrays
from keras_leaf.data.copies import label_hashes
from keras_leaf.data.outlines.instances import Instance, corners_of
from keras_leaf.data.photos import Size, Source, load_photo, scaled
from keras_leaf.data.samples import Sample

SIDE = 64
MOST_LONG_SIDE = 4096
METHODS = {"guided": guided.guided_stencil, "paper": paper.paper_stencil}


def stencils_from_boxes(photo: Source, boxes: np.ndarray, wanted: Sequence[int], method: str) -> list[np.ndarray]:
    """For the `wanted` ones among a photo's boxes. The others tell where neighbours are."""
    if not wanted:
        return []

    def size(full: Size) -> Size:
        if method == "paper":
            return scaled(full, min(1, paper.LONG_SIDE / max(full)))
        needed = guided.BOX / np.percentile(np.sqrt((boxes[:, 2:] - boxes[:, :2]).prod(axis=1)), 25)
        halved = 2.0 ** np.ceil(np.log2(needed))  # at which a JPEG decodes fastest
        return scaled(full, min(1, halved, MOST_LONG_SIDE / max(full)))

    decoded = load_photo(photo, size)
    shrunk = boxes * np.tile(np.divide(decoded.pixels.shape[1::-1], decoded.full_size), 2)
    return [METHODS[method](decoded.pixels, shrunk, index) for index in wanted]


def box_made(photo: Source, instances: Sequence[Instance], redraw: bool, method: str) -> dict[int, np.ndarray]:
    """By index, the stencils of the instances that have no mask or, with `redraw`, of all. A crowd gets none."""
    objects = [index for index, instance in enumerate(instances) if not instance.crowd]
    wanted = [rank for rank, index in enumerate(objects) if redraw or not instances[index].draw]
    made = stencils_from_boxes(photo, corners_of(instances[index] for index in objects), wanted, method)
    return {objects[rank]: stencil for rank, stencil in zip(wanted, made, strict=True)}


def stencils_of(
    samples: Sequence[Sample], instances: Sequence[Sequence[Instance]], redraw: bool, method: str
) -> list[np.ndarray]:
    """For each photo, an array of (instances, SIDE, SIDE), which is cached."""

    def make(place: int) -> np.ndarray:
        made = box_made(samples[place].photo_bytes(), instances[place], redraw, method)
        stencils = [
            cv2.resize(made[index], (SIDE, SIDE)) if index in made else instance.patch().stencil(instance.box, SIDE)
            for index, instance in enumerate(instances[place])
        ]
        return np.array(stencils, np.uint8).reshape(-1, SIDE, SIDE)

    sources = Counter(
        "made from boxes" if redraw or not own.draw else "from the labels" for photo in instances for own in photo
    )
    say(f"Masks: {', '.join(f'{count:,} {source}' for source, count in sources.items())}.")
    contents = [
        (sample.hash, sample.file, labels, corners_of(own).tolist())
        for sample, labels, own in zip(samples, label_hashes(samples), instances, strict=True)
    ]
    return cached_arrays(make, range(len(samples)), ("stencils", redraw, method, contents), "Making masks")
