"""Masks saved as images: palette, index, black and white, or colour.

A mask's classes have no names, so a grey value stands for itself ("1", "255") and a colour is "#rrggbb".
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from itertools import combinations
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageColor, ImageOps

from keras_leaf.data.outlines.outlines import IGNORED, MAX_CLASSES, Outlines
from keras_leaf.data.photos import Size, open_image, orientation_of, read_bytes
from keras_leaf.errors import InputError, UnreadablePhoto
from keras_leaf.files import read_text

LEGEND_FILES = ("class_names.txt", "labelmap.txt")
MOST_EXACT_COLOURS = 16  # a mask with more has blended edges, or was saved with loss
SAME_COLOUR_WITHIN = 56  # after lossy saving
NOISE, LEAST_AREA, LEAST_BLEND = 20, 0.003, 16
PLACE_VALUES = (1 << 16, 1 << 8, 1)  # of red, green and blue in a colour's code
VOC_VOID = "#e0e0c0"
GREY = 0x010101


def colour_name(code: int) -> str:
    return str(code // GREY) if code % GREY == 0 else f"#{code:06x}"


def colour_of(name: str) -> np.ndarray | None:
    """The RGB of a name that `colour_name` made."""
    if name.isdecimal() and int(name) < 256:
        return np.full(3, int(name))
    if len(name) == 7 and name[0] == "#" and set(name[1:]) <= set("0123456789abcdef"):
        return np.array(list(bytes.fromhex(name[1:])))
    return None


def read_legend(path: Path) -> dict[str, str]:
    """Names for a mask's values: Labelme's class_names.txt lists the indexes, and CVAT's labelmap.txt the colours."""
    lines = [line.strip() for line in read_text(path).splitlines() if line.strip()]
    if path.name == "class_names.txt":
        names = [line for line in lines if line != "__ignore__"]
        return {"255": "__ignore__"} | {str(index): name for index, name in enumerate(names)}
    entries = filter(None, (re.match(r"([^#:]+):(\d+),(\d+),(\d+)", line) for line in lines))
    return {colour_name(int(np.array(entry.groups()[1:], int) @ PLACE_VALUES)): entry[1] for entry in entries}


class MaskImage(Outlines):
    def __init__(self, source: Path, legend: Mapping[str, str]) -> None:
        self.source, self.legend = source, legend

    def names(self) -> Counter[str]:
        return Counter({self.name_of(code): count for code, count in self._classes.items()})

    def borrowed_names(self) -> list[str]:
        return [f"{value}: {name}" for value, name in self.legend.items()]

    def paint(self, index_of: Mapping[str, int], size: Size, leaf: int = 0) -> np.ndarray:
        codes = self.read()[0]
        self.check_size((codes.shape[1], codes.shape[0]), size)
        present = colour_counts(codes)
        name_of = {code: self.name_of(code) for code in self._classes}
        if len(present) > len(name_of):  # blended: a class that is solid only in other masks may be here in traces
            colours = {name: colour_of(name) for name, index in index_of.items() if index != IGNORED}
            name_of |= {int(colour @ PLACE_VALUES): name for name, colour in colours.items() if colour is not None}
        classes = np.array(list(name_of))
        # Each colour of the picture goes to the nearest class.
        nearest = np.concatenate(
            [
                np.square(_rgb(piece)[:, None] - _rgb(classes)).sum(axis=2).argmin(axis=1)
                for piece in np.array_split(np.array(list(present)), 1 + len(present) // 4096)
            ]
        )
        table = np.zeros(max(present) + 1, np.uint8)
        table[list(present)] = np.array([index_of[name] for name in name_of.values()])[nearest]
        return np.asarray(Image.fromarray(table[codes]).resize(size, Image.Resampling.NEAREST))

    def sketch(self, index_of: Mapping[str, int]) -> np.ndarray:
        """The mask at its own size."""
        height, width = self.read()[0].shape
        return self.paint(index_of, (width, height))

    def may_be_turned(self, photo: Path) -> bool:
        """Whether EXIF turns the photo and not the mask. Where the turn changes its shape, `paint` settles that."""
        with suppress(Exception), Image.open(photo) as header:  # an unreadable photo is named when it is decoded
            turn = orientation_of(header) if header.format != "PNG" or "exif" in header.info else 1  # spares a decode
            keeps_shape = 1 < turn <= 4 or (turn > 4 and header.width == header.height)
            return keeps_shape and orientation_of(open_image(read_bytes(self.source))) == 1
        return False

    def name_of(self, code: int) -> str:
        return self.legend.get(colour_name(code), colour_name(code))

    @cached_property
    def _classes(self) -> dict[int, int]:
        codes, lossy = self.read()
        counts = colour_counts(codes)
        if lossy:
            flat = colour_counts(codes[_flat(codes, 16)]) or counts
            classes = _distinct(flat)
            if _merges_shades(flat):
                raise InputError(f"{self.source}: it was saved with loss, and its classes are too alike. Use PNG.")
        elif len(counts) > MOST_EXACT_COLOURS and max(counts) >= MAX_CLASSES * GREY:
            classes = colour_counts(codes[_flat(codes, 0)])
        else:
            blends = _blends(codes, counts)
            classes = {code: count for code, count in counts.items() if code not in blends}
        if not 0 < len(classes) <= MAX_CLASSES:
            raise InputError(f"{self.source}: it has {len(counts):,} colours, so it is no mask. Move it out of there.")
        return classes

    def read(self) -> tuple[np.ndarray, bool]:
        """Each pixel's colour as one number, and whether it was saved with loss."""
        try:
            image = open_image(data := read_bytes(self.source))
            lossy = image.format in ("JPEG", "MPO", "AVIF", "HEIF") or (image.format == "WEBP" and b"VP8L" not in data)
            ImageOps.exif_transpose(image, in_place=True)
        except (UnreadablePhoto, OSError, SyntaxError) as error:
            raise InputError(f"{self.source}: cannot read this mask ({error}). Save it again.") from None
        if image.mode.startswith("I"):
            values = np.asarray(image).astype(np.int32)
            wide = values[values < 65535].max(initial=0) > 255
            return (values >> 8 if wide else values.clip(max=255)) * GREY, lossy
        if image.mode == "P" and "1" in self.legend:
            return np.asarray(image).astype(np.int32) * GREY, lossy
        if image.mode == "P" and _palette_twins(image) == [0, 255] and len(image.getcolors() or []) > 2:
            # Beside classes of their own colours, 255 is a void that the palette was only padded for.
            image.putpalette([*(image.getpalette() or []), *[0] * 765][:765] + list(ImageColor.getrgb(VOC_VOID)))
        if image.mode == "P" and (twins := _palette_twins(image)):
            raise InputError(
                f"{self.source}: its palette gives the values {twins[0]} and {twins[1]} one colour. "
                "Give each its own, or name the values in a class_names.txt, one on each line from 0."
            )
        rgba = np.asarray(image.convert("RGBA"))
        codes = cv2.cvtColor(rgba, cv2.COLOR_RGBA2BGRA).view("<i4")[..., 0] & 0xFFFFFF
        if image.has_transparency_data and (clear := rgba[..., 3] < rgba[..., 3].max() / 2 + 0.25).any():
            codes[~clear & (codes == 0)] = 255 * GREY  # black paint on a clear layer marks something
            codes[clear] = 0
        return codes, lossy


def colour_counts(codes: np.ndarray) -> dict[int, int]:
    """Counted by runs, as masks have few."""
    flat = codes.ravel()
    if not flat.size:
        return {}
    starts = np.concatenate([[0], np.flatnonzero(flat[1:] != flat[:-1]) + 1])
    values, which = np.unique(flat[starts], return_inverse=True)
    totals = np.bincount(which, np.diff(starts, append=len(flat))).astype(int)
    return dict(zip(values.tolist(), totals.tolist(), strict=True))


def _palette_twins(image: Image.Image) -> list[int]:
    """Indexes in use that look alike: two classes to a program, and one to the eye."""
    used = np.flatnonzero(image.histogram()).tolist()
    swatch = image.crop((0, 0, len(used), 1))  # keeps the palette and its transparency
    swatch.putdata(used)
    alike = defaultdict(list)
    for index, colour in zip(used, np.asarray(swatch.convert("RGBA"))[0].tolist(), strict=True):
        alike[tuple(colour)].append(index)
    blended = len(alike) > MOST_EXACT_COLOURS  # reducing such a picture to a palette can repeat a colour
    return next((indexes for indexes in alike.values() if len(indexes) > 1 and not blended), [])


def _rgb(codes: np.ndarray) -> np.ndarray:
    return np.stack([codes >> 16, codes >> 8 & 255, codes & 255], axis=-1)


def _flat(codes: np.ndarray, tolerance: int) -> np.ndarray:
    """The pixels whose neighbours have their colour, so that they lie on no edge."""
    spread = cv2.morphologyEx(_rgb(codes).astype(np.uint8), cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    return spread.max(axis=2) <= tolerance


def _blends(codes: np.ndarray, counts: dict[int, int]) -> set[int]:
    """Colours that lie only on edges, and between two that fill areas. Class indexes are never blends."""
    if not 2 < len(counts) <= MOST_EXACT_COLOURS:
        return set()
    colours = {code: _rgb(np.array(code)) for code in counts}

    def between(code: int, ends: Iterable[int]) -> bool:
        for first, second in combinations(ends, 2):
            span, offset = colours[second] - colours[first], colours[code] - colours[first]
            share = offset @ span / (span @ span)
            if 0.05 < share < 0.95 and abs(span).max() >= MAX_CLASSES and abs(offset - share * span).max() <= 1:
                return True
        return False

    suspects = {code for code in counts if max(colours[code]) >= LEAST_BLEND and between(code, counts)}
    if not suspects:
        return set()
    solid = colour_counts(codes[_flat(codes, 0)])
    return {code for code in suspects - solid.keys() if between(code, solid) and _touches_two(codes, code, solid)}


def _touches_two(codes: np.ndarray, code: int, solid: Iterable[int]) -> bool:
    """A blend runs along a border. Tiny lesions of a middle grey lie within one class."""
    around = cv2.dilate((codes == code).view(np.uint8), np.ones((5, 5), np.uint8)).view(bool)
    return len(colour_counts(codes[around]).keys() & solid) >= 2


def _merges_shades(flat: dict[int, int]) -> bool:
    """Whether two colours that each fill a real area are too near to be told from the noise."""
    large = [_rgb(np.array(code)) for code, count in flat.items() if count >= LEAST_AREA * sum(flat.values())]
    return any(NOISE < abs(first - second).max() <= SAME_COLOUR_WITHIN for first, second in combinations(large, 2))


def _distinct(counts: dict[int, int]) -> dict[int, int]:
    """The commonest colours, each with the shades around it, rounded so that all masks agree on them."""
    classes: dict[int, int] = {}
    for code in sorted(counts, key=counts.__getitem__, reverse=True):
        colour = _rgb(np.array(code))
        near = (known for known in classes if np.abs(_rgb(np.array(known)) - colour).max() <= SAME_COLOUR_WITHIN)
        rounded = int(((colour + 32) // 64 * 64).clip(0, 255) @ PLACE_VALUES)
        known = next(near, rounded)
        classes[known] = classes.get(known, 0) + counts[code]
        if len(classes) > MAX_CLASSES:
            break
    return classes
