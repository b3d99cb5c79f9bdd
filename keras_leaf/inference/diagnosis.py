"""The two steps: find each organ, then classify each leaf and measure its lesions."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import cv2
import numpy as np

from keras_leaf.data.decodes import Decodes, scale_for
from keras_leaf.data.outlines.instances import Corners, whole_pixels
from keras_leaf.data.photos import Size, Source
from keras_leaf.errors import InputError
from keras_leaf.inference.classify import Classification, Classifier
from keras_leaf.inference.detection import Organ, detect, fitted_size
from keras_leaf.inference.far_view import closer_looks
from keras_leaf.inference.lesions import LesionModel, Lesions
from keras_leaf.inference.loading import ModelName, load_for
from keras_leaf.inference.organs import ORGAN_COLUMNS, Finding, FoundOrgans, OrganModel, organ_row
from keras_leaf.inference.predictor import Status
from keras_leaf.inference.segmentation import segment
from keras_leaf.inference.tiles import working_size
from keras_leaf.inference.views import finds_much_more, is_near, is_near_by_dd

VIEWS = ("auto", "near", "far", "dd")
LEAST_LEAF_SIDE = 24  # pixels of the photo
FIRST_SIDE = 2000  # this decode of a phone's JPEG costs a third more than the smallest, and mostly spares a second
PLAIN_MARGIN = 0.06  # around a leaf that is cut out, as in photos of picked leaves


@dataclass(frozen=True)
class Diagnosing(Finding):
    view: str = "auto"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.view not in VIEWS:
            raise InputError(f"Unknown view '{self.view}'. Choose from: {', '.join(VIEWS)}.")


@dataclass(kw_only=True)
class DiagnosedOrgan(Organ):
    """Only a leaf has a `label` and `lesions`. The mask of those covers the leaf's box."""

    status: Status = "ok"
    reason: str = ""
    label: str | None = None
    confidence: float | None = None
    lesions: Lesions | None = None

    def doubt(self, reason: str) -> None:
        self.status, self.reason = "uncertain", "; ".join(filter(None, [self.reason, reason]))


@dataclass(kw_only=True)
class Diagnosis(FoundOrgans):
    """The photo is `ok` if any of its leaves is."""

    instances: Sequence[DiagnosedOrgan] = field(default_factory=list)
    view: Literal["near", "far"] | None = None

    def rows(self) -> list[dict[str, Any]]:
        photo = {"file": self.file, "status": self.status, "reason": self.reason, "view": self.view}
        return [
            (organ.lesions.rows()[0] if organ.lesions else {})
            | photo
            | organ_row(organ, number)
            | {name: getattr(organ, name) for name in ("status", "reason", "label", "confidence")}
            for number, organ in enumerate(self.instances, 1)
        ] or [photo]


class Diagnoser(OrganModel):
    result_type = Diagnosis
    options: Diagnosing = Diagnosing()
    report_name = "diagnosis"

    def __init__(
        self,
        finder: ModelName = "leaves",
        classifier: ModelName | None = "tomato-field",
        lesions: ModelName | None = None,
    ) -> None:
        found = load_for("--finder", finder, OrganModel)
        super().__init__(found.card, found.runtime, found.path)
        self.classifier = None if classifier in (None, "none") else load_for("--classifier", classifier, Classifier)
        self.lesions = load_for("--lesions", lesions, LesionModel) if lesions else None
        self.leaves = {label.name for label in self.card.labels if label.role == "leaf"}
        unknown = [label.name for label in self.card.labels if label.role == "class"]
        if (self.classifier or self.lesions) and unknown:
            raise InputError(
                f"{finder}: cannot tell whether its class '{unknown[0]}' is a leaf or a fruit. "
                "Give that label the role 'leaf' or 'fruit' in its card.json, or add --classifier none."
            )

    @property
    def models(self) -> list[Any]:
        return [self, *filter(None, [self.classifier, self.lesions])]

    @property
    def columns(self) -> list[str]:
        return [*ORGAN_COLUMNS, "view", "label", "confidence", *(self.lesions.columns if self.lesions else [])]

    def infer(self, source: Source) -> Diagnosis:
        photo = Decodes(source, FIRST_SIDE if self.classifier else max(self.card.input.size))
        view, organs, full = self._find(photo)
        found = self.result(organs, full, photo.size)
        instances = [DiagnosedOrgan(**vars(organ), status=found.status, reason=found.reason) for organ in organs]
        leaves = [organ for organ in instances if organ.organ in self.leaves]
        if self.classifier and leaves:  # one decode, for the smallest leaf
            photo.prepare(max(scale_for(leaf.box, self.classifier.card.input.size) for leaf in leaves))
        for leaf in leaves:
            if self.classifier:
                self._classify(photo, leaf, self.classifier)
            if self.lesions:
                self._measure(photo, leaf, self.lesions)
        result = Diagnosis(status=found.status, reason=found.reason, instances=instances, size=photo.size, view=view)
        if leaves and all(leaf.status != "ok" for leaf in leaves):
            result.status, result.reason = "uncertain", leaves[0].reason
        return result

    def _find(self, photo: Decodes) -> tuple[Literal["near", "far"], list[Organ], bool]:
        def look(pixels: np.ndarray, region: Corners) -> tuple[list[Organ], bool]:
            return detect(self.runtime, self.card, pixels, region, self.min_score)

        spec, frame, view = self.card.input, (0, 0, *photo.size), self.options.view
        pixels = photo.cut(frame, fitted_size(photo.size, spec))
        organs, full = look(pixels, frame)
        least = max(self.min_score, self.card.thresholds["min_score"])
        near: bool | None = is_near_by_dd(pixels) if view == "dd" else view == "near"
        if view == "auto":
            near = is_near(organs, max(spec.size) * photo.size[0] / pixels.shape[1], least)
        closer = None
        for level in () if near else closer_looks(photo, spec, look, organs):
            if near is None and closer is None and not finds_much_more(level[0], organs, least):
                break
            closer = level
        return ("far", *closer) if closer else ("far" if view == "far" else "near", organs, full)

    def _classify(self, photo: Decodes, leaf: DiagnosedOrgan, classifier: Classifier) -> None:
        spec = classifier.card.input
        answer: Classification = classifier.classify(cut_leaf(photo, leaf, spec.size, spec.backdrop, PLAIN_MARGIN))
        leaf.label, leaf.confidence = answer.label, answer.confidence
        if min(np.subtract(leaf.box[2:], leaf.box[:2])) < LEAST_LEAF_SIDE:
            leaf.doubt(f"the leaf is under {LEAST_LEAF_SIDE} pixels across")
        elif answer.status != "ok":
            leaf.doubt(answer.reason)

    def _measure(self, photo: Decodes, leaf: DiagnosedOrgan, model: LesionModel) -> None:
        inside, spec = leaf.patch().pixels, model.card.input
        box_size = inside.shape[1], inside.shape[0]
        pixels = cut_leaf(photo, leaf, working_size(box_size, spec), spec.backdrop, margin=0)
        seen = replace(segment(model.runtime, pixels, model.card, whole=True), full_size=box_size)
        leaf.lesions = model.with_options(masks=True).measured(seen, inside, photo.size[0] * photo.size[1])
        if leaf.lesions.status != "ok":
            leaf.doubt(f"lesions: {leaf.lesions.reason}")


def cut_leaf(photo: Decodes, leaf: Organ, size: Size, backdrop: Sequence[int] | None, margin: float) -> np.ndarray:
    """The leaf's box, stretched to a size. With a `backdrop` colour, the leaf alone lies on that, with a margin."""
    if backdrop is None:
        return photo.cut(whole_pixels(leaf.box), size)
    across, down = (round(margin * side) for side in size)
    inner = size[0] - 2 * across, size[1] - 2 * down
    opacity = (cv2.resize(leaf.stencil, inner).astype(np.float32) / 64 - 1.5).clip(0, 1)
    plain = np.full((inner[1], inner[0], 3), backdrop, np.uint8)
    pixels = cv2.blendLinear(photo.cut(whole_pixels(leaf.box), inner), plain, opacity, 1 - opacity)
    return cv2.copyMakeBorder(pixels, down, down, across, across, cv2.BORDER_CONSTANT, value=list(backdrop))
