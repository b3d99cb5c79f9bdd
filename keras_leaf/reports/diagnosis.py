"""How the two steps' results are shown."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np
from PIL import Image

from keras_leaf.data.outlines.coco_writer import Annotation
from keras_leaf.data.outlines.instances import whole_pixels
from keras_leaf.data.photos import Source
from keras_leaf.inference.diagnosis import DiagnosedOrgan, Diagnoser, Diagnosis
from keras_leaf.inference.lesions import Lesions
from keras_leaf.reports.lesions import LesionReport, caption
from keras_leaf.reports.organs import OrganReport
from keras_leaf.reports.report import Verdict
from keras_leaf.reports.wording import readable

HEALTHY = re.compile(r"(?<!not )\bhealthy\b", re.IGNORECASE)


class DiagnosisReport(OrganReport):
    predictor: Diagnoser

    def __init__(self, predictor: Diagnoser) -> None:
        super().__init__(predictor)
        self.lesions = LesionReport(predictor.lesions) if predictor.lesions else None
        self.has_mask = self.lesions is not None
        self.finding_name = "disease" if predictor.classifier else "organ"

    def overlay(self, source: Source, result: Diagnosis, long_side: int) -> Image.Image:  # type: ignore[override]
        image = super().overlay(source, result, long_side)
        return self.lesions.outlined(image, _lesion_mask(result), None) if self.lesions else image

    def caption(self, organ: DiagnosedOrgan) -> str:
        if organ.label is None:
            return super().caption(organ)
        disease = readable(organ.label).rpartition(": ")[2]
        return f"{disease} {organ.confidence:.0%}" if organ.status == "ok" else "uncertain"

    def verdict(self, result: Diagnosis) -> Verdict:  # type: ignore[override]
        """A disease on any leaf goes before the healthy leaves around it."""
        details = [f"{number}: {_described(organ)}" for number, organ in enumerate(result.instances, 1)]
        leaves = [(readable(organ.label), organ.status) for organ in result.instances if organ.label is not None]
        if not leaves:
            plain = super().verdict(result)
            return (
                Verdict(plain.text, details=details) if self.predictor.classifier else replace(plain, details=details)
            )
        findings, guesses = ([name for name, own in leaves if own == status] for status in ("ok", "uncertain"))
        text = "No sure answer"
        if findings:
            name, count = Counter([name for name in findings if not HEALTHY.search(name)] or findings).most_common()[0]
            text = name if len(leaves) == 1 else f"{name} ({count} of {len(leaves)} leaves)"
        return Verdict(text, findings, guesses, details)

    def mask(self, result: Diagnosis) -> Image.Image | None:
        return self.lesions.mask(Lesions(mask=_lesion_mask(result))) if self.lesions else None

    def instances(self, result: Diagnosis) -> list[Annotation]:  # type: ignore[override]
        return [
            own | {"status": organ.status, "label": organ.label, "confidence": organ.confidence}
            for own, organ in zip(super().instances(result), result.instances, strict=True)
        ]


def _described(organ: DiagnosedOrgan) -> str:
    name = readable(organ.organ) if organ.label is None else f"{readable(organ.label)} {organ.confidence:.0%}"
    parts = [name if organ.status == "ok" else f"uncertain, as {organ.reason}. Best guess: {name}"]
    measured = [caption(organ.lesions, "ok")] if organ.lesions and organ.lesions.status != "no_leaf" else []
    return "; ".join(parts + measured)


def _lesion_mask(result: Diagnosis) -> np.ndarray:
    mask = np.zeros(result.size[::-1], np.uint8)
    for organ in result.instances:
        if organ.lesions and organ.lesions.mask is not None:
            left, top, right, bottom = whole_pixels(organ.box)
            np.maximum(mask[top:bottom, left:right], organ.lesions.mask, out=mask[top:bottom, left:right])
    return mask


REPORT = DiagnosisReport
