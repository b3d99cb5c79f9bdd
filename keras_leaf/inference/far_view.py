"""Find small organs in overlapping tiles, at several magnifications, so that each is whole in one of them."""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from keras_leaf.card import Input
from keras_leaf.data.decodes import Decodes
from keras_leaf.data.outlines.instances import Corners
from keras_leaf.data.photos import Size, scaled
from keras_leaf.inference.detection import Organ
from keras_leaf.inference.tiles import tile_starts
from keras_leaf.scoring.organs import box_overlaps

MOST_MAGNIFICATION = 4
OVERLAP = 0.5  # of a tile. An organ up to that size is whole in some tile, and a larger one at the next level.
SEAM = 0.02  # of a tile: a box that comes this near to its edge may be cut off
LEAST_FOR_COARSE = 0.2  # of a tile: smaller organs are left to the next finer level
SAME_ORGAN, PART_OF_ORGAN = 0.5, 0.85
Look = Callable[[np.ndarray, Corners], tuple[list[Organ], bool]]


def magnifications(size: Size, spec: Input) -> list[float]:
    """Over the whole photo's scale, each at most twice the last. None enlarges the photo's own pixels."""
    most = min(MOST_MAGNIFICATION, max(size[0] / spec.width, size[1] / spec.height))
    levels = math.ceil(math.log2(most) - 0.25) if most > 1 else 0
    return [most ** (level / levels) for level in range(1, levels + 1)]


def closer_looks(photo: Decodes, spec: Input, look: Look, whole: Sequence[Organ]) -> Iterator[tuple[list[Organ], bool]]:
    """After each level, all that is found so far and whether a tile was full. `whole` is what one look found."""
    fitting = min(spec.width / photo.size[0], spec.height / photo.size[1])
    scales = [fitting * factor for factor in magnifications(photo.size, spec)]
    found, level = [], list(whole)
    for coarser, scale in zip([fitting, *scales], scales, strict=False):
        least = LEAST_FOR_COARSE * min(spec.size) / coarser
        found += [organ for organ in level if max(np.subtract(organ.box[2:], organ.box[:2])) >= least]
        level, full = [], False
        pixels = photo.cut((0, 0, *photo.size), scaled(photo.size, scale))
        to_photo = np.array(photo.size * 2) / (pixels.shape[1::-1] * 2)
        for left, top, right, bottom in tiles(pixels.shape[1], pixels.shape[0], spec):
            region = tuple((to_photo * (left, top, right, bottom)).tolist())
            organs, filled = look(pixels[top:bottom, left:right], region)
            level += [organ for organ in organs if not _on_seam(organ.box, region, photo.size)]
            full |= filled
        yield merged(found + level), full


def tiles(width: int, height: int, spec: Input) -> Iterator[tuple[int, int, int, int]]:
    for top in tile_starts(height, spec.height, OVERLAP * spec.height):
        for left in tile_starts(width, spec.width, OVERLAP * spec.width):
            yield left, top, min(width, left + spec.width), min(height, top + spec.height)


def _on_seam(box: Corners, tile: Corners, size: Size) -> bool:
    """The photo's own edge is no seam."""
    reach = SEAM * max(tile[2] - tile[0], tile[3] - tile[1])
    return any(
        abs(own - edge) < reach < abs(edge - end) for own, edge, end in zip(box, tile, (0, 0, *size), strict=True)
    )


def merged(organs: Sequence[Organ]) -> list[Organ]:
    """The best of each organ's sightings. A weaker one that a better one's mask covers is a part of it."""
    organs = sorted(organs, key=lambda organ: -organ.score)
    boxes = np.array([organ.box for organ in organs])
    kept: list[int] = []
    for index, organ in enumerate(organs):
        alike = [other for other in kept if organs[other].organ == organ.organ]
        same = box_overlaps(boxes[[index]], boxes[kept]).max(initial=0) > SAME_ORGAN
        within = box_overlaps(boxes[[index]], boxes[alike], np.ones(len(alike), bool))[0] > PART_OF_ORGAN
        if not (same or any(_covers(organs[alike[place]], organ) for place in np.flatnonzero(within))):
            kept.append(index)
    return [organs[index] for index in kept]


def _covers(outer: Organ, inner: Organ) -> bool:
    rows, columns = np.nonzero(inner.stencil > 127)
    shares = (np.column_stack([columns, rows]) + 0.5) / len(inner.stencil)
    points = inner.box[:2] + shares * np.subtract(inner.box[2:], inner.box[:2])
    cells = (points - outer.box[:2]) / np.subtract(outer.box[2:], outer.box[:2]) * len(outer.stencil)
    columns, rows = cells.astype(int).clip(0, len(outer.stencil) - 1).T
    return bool(np.count_nonzero(outer.stencil[rows, columns] > 127) >= PART_OF_ORGAN * len(rows))
