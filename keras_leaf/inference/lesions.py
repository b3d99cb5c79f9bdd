"""A lesion model's results and scores."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import cv2
import numpy as np

from keras_leaf.data.outlines.dataset import read_outlined
from keras_leaf.data.outlines.masks import in_classes, patch_areas, resize_mask
from keras_leaf.data.outlines.outlines import IGNORED
from keras_leaf.data.outlines.roles import matched_to_model
from keras_leaf.data.photos import Source, load_photo
from keras_leaf.data.samples import Sample
from keras_leaf.errors import InputError
from keras_leaf.inference.leaf_colour import leaf_by_colour
from keras_leaf.inference.predictor import Evaluation, Predictor, Result, Status
from keras_leaf.inference.segmentation import Segmentation, segment
from keras_leaf.inference.severity import (
    LEAST_LEAF_SHARE,
    Box,
    Measuring,
    Severity,
    drop_specks,
    separate_leaves,
    severity_of,
)
from keras_leaf.inference.tiles import cut_tiles, working_size
from keras_leaf.parallel import parallel_map, turn_for
from keras_leaf.scoring.confusion import confusion_matrix
from keras_leaf.scoring.lesions import lesion_metrics

NO_LEAF_CLASS = "this model knows no leaves, so there is no grade: add --leaf-from colour, or --grade-on image"
SEVERITY_COLUMNS = ["percent_of_leaf", "percent_of_image", "grade", "lesion_count", "lesion_pixels", "leaf_pixels"]


@dataclass(kw_only=True)
class Leaf(Severity):
    leaf: int  # its number on the overlay
    box: Box
    cut_off: bool  # it touches the frame
    status: Status = "ok"
    reason: str = ""


@dataclass(kw_only=True)
class Lesions(Severity, Result):
    """The figures are the whole photo's. `leaves` is filled by `per_leaf`, and `mask` by `masks`."""

    min_lesion_pixels: int = 0
    leaves: list[Leaf] = field(default_factory=list)
    mask: np.ndarray | None = field(default=None, repr=False, compare=False)
    leaf_mask: np.ndarray | None = field(default=None, repr=False, compare=False)

    def rows(self) -> list[dict[str, Any]]:
        parts: Sequence[Severity] = self.leaves or [self]
        return [
            {"file": self.file}
            | {name: value for name, value in vars(part).items() if not isinstance(value, np.ndarray)}
            | {f"pixels_{kind}": pixels for kind, pixels in part.pixels_by_kind.items()}
            for part in parts
        ]


class LesionModel(Predictor):
    result_type = Lesions
    report_name = "lesions"
    score_name = "miou"
    margin = 0.005
    thresholds = ("max_doubtful_share",)
    options: Measuring = Measuring()

    @property
    def knows_leaves(self) -> bool:
        return bool(self.card.indexes("leaf")) or self.options.leaf_from == "colour"

    @property
    def kinds(self) -> dict[str, int]:
        return {self.card.labels[index].name: index for index in self.card.indexes("lesion")}

    def with_options(self, **options: Any) -> Self:
        changed = super().with_options(**options)
        if changed.options.per_leaf and not changed.knows_leaves:
            raise InputError(f"{self.path}: it knows no leaves, which --per-leaf needs. Add --leaf-from colour.")
        return changed

    @property
    def columns(self) -> list[str]:
        return [
            *SEVERITY_COLUMNS,
            *(["leaf", "cut_off"] if self.options.per_leaf else []),
            *(["lesion_mm2", "leaf_mm2"] if self.options.pixels_per_mm else []),
            *(f"pixels_{kind}" for kind in self.kinds if len(self.kinds) > 1),
        ]

    def inputs(self, source: Source) -> list[np.ndarray]:
        return cut_tiles(load_photo(source, lambda full: working_size(full, self.card.input)).pixels, self.card.input)

    def infer(self, source: Source) -> Lesions:
        return self.measured(segment(self.runtime, source, self.card))

    def measured(self, seen: Segmentation, within: np.ndarray | None = None, photo_pixels: int = 0) -> Lesions:
        """`within` is 1 on the one leaf to measure, if `seen` was cut around it from a photo of `photo_pixels`."""
        with turn_for(seen.full_size[0] * seen.full_size[1]):
            return self._measured(seen, within, photo_pixels)

    def _measured(self, seen: Segmentation, within: np.ndarray | None, photo_pixels: int) -> Lesions:
        mask = seen.mask(seen.full_size)
        if within is not None:
            mask *= within
        leaf = self._leaf(seen, mask) if within is None or self.knows_leaves else within
        speck = self.options.speck(mask.size, seen.leads[0].size)
        result = Lesions(**vars(self.measure(mask, leaf, speck, photo_pixels)))
        if not seen.familiar and within is None:
            result = Lesions(status="no_leaf", reason="nothing here is like the leaves that the model learnt from")
            mask, leaf = np.zeros_like(mask), None
        elif leaf is not None and (result.leaf_pixels or 0) < LEAST_LEAF_SHARE * mask.size:
            result = Lesions(status="no_leaf", reason="no leaf was found")
        else:
            doubtful = seen.doubtful()
            result.status, result.reason = self._verdict(doubtful, mask > 0 if leaf is None else leaf)
            if leaf is None and self.options.grade_on == "leaf":
                result.reason = "; ".join(filter(None, [result.reason, NO_LEAF_CLASS]))
            if leaf is not None and self.options.per_leaf:
                result.leaves = self._each_leaf(mask, leaf, resize_mask(doubtful.view(np.uint8), seen.full_size))
                if not result.leaves:
                    result = Lesions(status="no_leaf", reason="only scraps of leaf were found")
        result.min_lesion_pixels = speck
        if self.options.masks:
            result.mask, result.leaf_mask = mask, leaf
        return result

    def measure(self, mask: np.ndarray, leaf: np.ndarray | None, speck: int, photo_pixels: int = 0) -> Severity:
        """Specks become leaf, or background for a model without that class, in the mask too."""
        lesions = in_classes(mask, list(self.kinds.values()))
        specks, count = drop_specks(lesions, speck)
        mask[tuple(specks)] = next(iter(self.card.indexes("leaf")), 0)
        leaf_pixels = None if leaf is None else int(np.count_nonzero(leaf))
        return severity_of(self._by_kind(mask), count, leaf_pixels, photo_pixels or mask.size, self.options)

    def _by_kind(self, mask: np.ndarray) -> dict[str, int]:
        return {kind: int(np.count_nonzero(mask == index)) for kind, index in self.kinds.items()}

    def _leaf(self, seen: Segmentation, mask: np.ndarray) -> np.ndarray | None:
        """1 on leaves, lesions included."""
        if self.options.leaf_from == "model":
            return (mask > 0).view(np.uint8) if self.knows_leaves else None
        leaf = (cv2.resize(leaf_by_colour(seen.pixels), seen.full_size) > 0).view(np.uint8)
        lesions = in_classes(mask, list(self.kinds.values()))
        leaf |= lesions  # a pale lesion can look like the background
        drop_specks(leaf, LEAST_LEAF_SHARE * leaf.size)
        np.multiply(np.maximum(mask * lesions, len(self.card.indexes("leaf"))), leaf, out=mask)
        return leaf

    def _verdict(self, doubtful: np.ndarray, region: np.ndarray) -> tuple[Status, str]:
        """Doubt along outlines is normal. Doubt over much of a leaf is not."""
        if region.shape != doubtful.shape:
            region = resize_mask(region.view(np.uint8), (doubtful.shape[1], doubtful.shape[0]))
        inside = region > 0 if self.knows_leaves else np.ones(doubtful.shape, bool)
        share = np.count_nonzero(inside & (doubtful > 0)) / (np.count_nonzero(inside) or 1)
        if share <= self.card.thresholds["max_doubtful_share"]:
            return "ok", ""
        return "uncertain", f"the model is unsure of {share:.0%} of the {'leaf' if self.knows_leaves else 'photo'}"

    def _each_leaf(self, mask: np.ndarray, leaf: np.ndarray, doubtful: np.ndarray) -> list[Leaf]:
        leaves = []
        for number, (box, inside) in enumerate(separate_leaves(leaf), 1):
            x, y, width, height = box
            window = np.s_[y : y + height, x : x + width]
            own = mask[window] * inside
            count = len(patch_areas(in_classes(own, list(self.kinds.values()))))
            severity = severity_of(self._by_kind(own), count, int(np.count_nonzero(inside)), mask.size, self.options)
            status, reason = self._verdict(doubtful[window], inside)
            if cut_off := x == 0 or y == 0 or x + width == mask.shape[1] or y + height == mask.shape[0]:
                reason = "; ".join(filter(None, [reason, "the frame cuts this leaf off"]))
            leaves.append(Leaf(leaf=number, box=box, cut_off=cut_off, status=status, reason=reason, **vars(severity)))
        return leaves

    def read_data(self, folder: Path) -> list[Sample]:
        return matched_to_model(read_outlined(folder), self.card, folder)

    def score(self, samples: Sequence[Sample]) -> Evaluation:
        has_leaves = bool(self.card.indexes("leaf")) and all(sample.annotation.classes.has_leaves for sample in samples)
        scorer = self.with_options(masks=True, grade_on="leaf" if has_leaves else "image")
        classes, share = len(self.card.labels), "percent_of_leaf" if has_leaves else "percent_of_image"

        def compare(sample: Sample) -> tuple[np.ndarray, dict[str, Any]]:
            result = scorer.infer(sample.photo_bytes())
            assert result.mask is not None
            truth = sample.annotation.paint((result.mask.shape[1], result.mask.shape[0]))
            if self.card.indexes("leaf") and not has_leaves:  # where the data marks no leaves, they are background
                result.mask[result.mask == self.card.indexes("leaf")[0]] = 0
            matrix = confusion_matrix(truth, result.mask, classes)
            counted = truth != IGNORED
            true, predicted = (
                scorer.measure(mask, mask > 0 if has_leaves else None, result.min_lesion_pixels)
                for mask in (truth * counted, result.mask * counted)
            )
            row = {"file": sample.file, "status": result.status}
            for column in (share, "grade", "lesion_count"):
                row |= {f"true_{column}": getattr(true, column), column: getattr(predicted, column)}
            return matrix, row

        matrices, rows = zip(*parallel_map(compare, samples, "Scoring"), strict=True)
        groups = [sample.group for sample in samples]
        return Evaluation(
            lesion_metrics(matrices, rows, share, groups, self.card.label_names), list(rows), list(samples)
        )


PREDICTOR = LesionModel
