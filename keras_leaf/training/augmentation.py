"""Albumentations pipelines, written as data in a recipe."""

import inspect
import os
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
from pydantic import ValidationError

from keras_leaf.errors import InputError, suggestion
from keras_leaf.recipe import Transform

os.environ.setdefault("NO_ALBUMENTATIONS_UPDATE", "1")  # or it asks the network for updates when imported
import albumentations

CHOICES = ("OneOf", "SomeOf", "Sequential", "RandomOrder")
TRANSFORMS = {
    name: kind
    for name, kind in vars(albumentations).items()
    if name in CHOICES
    or (inspect.isclass(kind) and issubclass(kind, albumentations.BasicTransform) and name != "Lambda")
}


class Augmentation:
    """The same seed gives the same result, from any thread."""

    def __init__(self, transforms: Sequence[Transform]) -> None:
        self.transforms = transforms
        self._local = threading.local()  # a pipeline holds its random state, so each thread has its own
        self._pipeline()

    def __call__(self, rng: np.random.Generator, **arrays: np.ndarray) -> dict[str, np.ndarray]:
        pipeline = self._pipeline()
        pipeline.set_random_seed(int(rng.integers(2**31)))
        try:
            augmented = pipeline(**{name: np.array(array, order="C") for name, array in arrays.items()})
        except Exception as error:  # each transform has errors of its own
            raise InputError(f"augment: it fails on an image of shape {arrays['image'].shape}: {error}") from error
        if augmented["image"].dtype != np.uint8:
            raise InputError("augment: models take pixels in 0–255 and normalise them. Remove Normalize or ToFloat.")
        return augmented

    def moving(self) -> list[str]:
        """The names of the transforms that move pixels."""

        def names(transform: Any) -> list[str]:
            if isinstance(transform, albumentations.BaseCompose):
                return [name for inner in transform.transforms for name in names(inner)]
            return [] if isinstance(transform, albumentations.ImageOnlyTransform) else [type(transform).__name__]

        return names(self._pipeline())

    def _pipeline(self) -> Any:
        if not hasattr(self._local, "pipeline"):
            self._local.pipeline = albumentations.Compose([_build(transform) for transform in self.transforms])
        return self._local.pipeline


def _build(transform: Transform) -> Any:
    entries: dict[str, Any] = transform if isinstance(transform, dict) else {str(transform): {}}
    name, arguments = next(iter(entries.items()), ("", None))
    if len(entries) != 1 or not isinstance(arguments or {}, dict):
        raise InputError(f"augment: write each transform as '- Name: {{p: 0.5}}', not {transform}.")
    if name not in TRANSFORMS:
        raise InputError(f"augment: Albumentations has no transform '{name}'. {suggestion(name, TRANSFORMS)}")
    arguments = dict(arguments or {})
    known = inspect.signature(TRANSFORMS[name].__init__).parameters.keys() - {"self"}
    if unknown := sorted(map(str, arguments.keys() - known)):
        raise InputError(f"augment: {name} has no setting '{unknown[0]}'. {suggestion(unknown[0], known)}")
    try:
        if name in CHOICES:
            arguments["transforms"] = [_build(inner) for inner in arguments.get("transforms", [])]
        return TRANSFORMS[name](**arguments)
    except (ValueError, TypeError) as error:
        cause = error.__cause__ or error.__context__
        problem = cause.errors()[0] if isinstance(cause, ValidationError) else {"loc": (), "msg": str(error)}
        raise InputError(f"augment: {name} {'.'.join(map(str, problem['loc'][:1]))}: {problem['msg']}.") from None
