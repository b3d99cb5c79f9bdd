"""Decide which of the data's classes are background, leaf and lesion. Where that is not clear, ask."""

import json
import re
import shlex
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from keras_leaf.card import Card, Label
from keras_leaf.console import counted, say, some_of
from keras_leaf.data.outlines.mask_images import PLACE_VALUES, MaskImage, colour_name, colour_of
from keras_leaf.data.outlines.outlines import IGNORED, MAX_CLASSES, Outlines
from keras_leaf.data.outlines.value_roles import roles_of_values
from keras_leaf.data.photos import Size
from keras_leaf.data.samples import Sample, name_key
from keras_leaf.errors import InputError, suggestion
from keras_leaf.parallel import parallel_map
from keras_leaf.recipe import ClassRoles

ROLES = ("background", "leaf", "lesion", "ignore")
LESION_WORDS = (
    r"lesions?|\w*spots?|\w*blight|rust|mou?ld|mildew|scab|rot|canker|necro\w+|chloro[st]\w+|diseased?|symptoms?|"
    r"infect\w+|damaged?|sick|unhealthy|pustules?|blotch|blast|scorch|scald|smut|mosaic|anthracnose|miner|phoma|"
    r"septoria|cercospora|alternaria"
)
# Tried in order, on whole names, so that "leaf spot" is a lesion and "diseased leaf" and "leaf tag" are unclear.
ROLE_OF_NAME = [
    ("background", r"background|bg|backdrop"),
    ("ignore", r"ignored?|void"),
    ("leaf", r"((healthy|whole|green) )?(leaf|leaves|leaflet|lamina|blade)( (area|tissue))?"),
    ("", r".*\b(leaf|leaves)|.*\b(no|not|non|free|healthy|tag|label|marker|reference|scale)\b.*"),
    ("lesion", rf".*\b({LESION_WORDS})\b.*"),
]


@dataclass(frozen=True)
class Classes:
    labels: list[Label]  # background, then the leaf if there is one, then each kind of lesion
    index_of: dict[str, int]  # for each name in the data

    @property
    def has_leaves(self) -> bool:
        return any(index != IGNORED and self.labels[index].role == "leaf" for index in self.index_of.values())


@dataclass(frozen=True)
class Truth:
    """A photo's outlines, with the class that each name stands for."""

    outlines: Outlines
    classes: Classes

    def paint(self, size: Size) -> np.ndarray:
        return self.outlines.paint(self.classes.index_of, size, leaf=int(self.classes.labels[1].role == "leaf"))


def with_classes(samples: Sequence[Sample], settings: ClassRoles, folder: Path) -> list[Sample]:
    """The samples with a `Truth` as their annotation, in classes found from the data."""
    amounts = _names_in(samples)
    role_of = _roles(samples, amounts, _given(settings, amounts))
    if unclear := sorted(amounts.keys() - role_of.keys()):
        listed = json.dumps(unclear[:8], ensure_ascii=False)
        raise InputError(
            f"{folder}: cannot tell whether {some_of([repr(name) for name in unclear], 8)} is background, leaf or "
            f"lesion. Add --set {shlex.quote(f'classes.background={listed}')}, or put each under classes.leaf, "
            "classes.lesion or classes.ignore."
        )
    with_role = {role: sorted(name for name in amounts if role_of[name] == role) for role in ROLES}
    kinds: dict[str, list[str]] = {}
    for name in with_role["lesion"]:
        kinds.setdefault(name_key(name), []).append(name)
    if not 0 < len(kinds) < MAX_CLASSES - 1:
        raise InputError(
            f"{folder}: {len(kinds)} of its classes are lesions, not 1 to 62. Name them in classes.lesion."
        )

    labels = [Label(name="background", role="background", aliases=with_role["background"])]
    labels += [Label(name="leaf", role="leaf", aliases=with_role["leaf"])] if with_role["leaf"] else []
    for names in kinds.values():
        name = names[0] if colour_of(names[0]) is None else "lesion" if len(kinds) == 1 else f"lesion {names[0]}"
        labels.append(Label(name=name, role="lesion", aliases=names))
    index_of = {alias: index for index, label in enumerate(labels) for alias in label.aliases}
    return _annotated(samples, Classes(labels, index_of | dict.fromkeys(with_role["ignore"], IGNORED)))


def matched_to_model(samples: Sequence[Sample], card: Card, folder: Path) -> list[Sample]:
    """As `with_classes`, in a model's classes: by the names that it was trained with, or else by role."""
    amounts = _names_in(samples)
    trained = {
        name_key(name): index for index, label in enumerate(card.labels) for name in [label.name, *label.aliases]
    }
    trained |= dict.fromkeys(map(name_key, card.ignored), IGNORED)
    index_of = {name: trained[name_key(name)] for name in amounts if name_key(name) in trained}
    if amounts.keys() - index_of.keys():
        # In masks that are coded differently, a value that the model knows need not mean the same.
        index_of = {name: index for name, index in index_of.items() if colour_of(name) is None}
        known = {name: "ignore" if index == IGNORED else card.labels[index].role for name, index in index_of.items()}
        kinds = card.indexes("lesion")
        by_role = {"background": 0, "leaf": next(iter(card.indexes("leaf")), 0), "ignore": IGNORED}
        by_role |= {"lesion": kinds[0]} if len(kinds) == 1 else {}
        role_of = _roles(samples, amounts, known)
        index_of = {name: by_role[role] for name, role in role_of.items() if role in by_role} | index_of
    if unclear := sorted(amounts.keys() - index_of.keys()):
        raise InputError(
            f"{folder}: cannot tell which of the model's classes {some_of([repr(name) for name in unclear])} is. "
            f"Name it as one of: {', '.join(card.label_names)}."
        )
    if not set(index_of.values()) & set(card.indexes("lesion")):
        found, expected = some_of(sorted(amounts)), some_of(card.labels[-1].aliases)
        raise InputError(f"{folder}: its labels ({found}) have no lesion as the model's did ({expected}). Recode them.")
    return _annotated(samples, Classes(card.labels, index_of))


def _annotated(samples: Sequence[Sample], classes: Classes) -> list[Sample]:
    """Where the data marks leaves, a photo without one is only partly labelled, unless it is a blank mask."""

    def roles(sample: Sample) -> set[str]:
        indexes = {classes.index_of[name] for name in sample.annotation.names()} - {IGNORED}
        return {classes.labels[index].role for index in indexes}

    if classes.has_leaves:
        partial = {sample.file for sample in samples if "leaf" not in roles(sample) and roles(sample) != {"background"}}
        if partial:
            say(f"Left out {counted(len(partial), 'photo')} with no leaf outlined: {some_of(sorted(partial))}.")
        samples = [sample for sample in samples if sample.file not in partial]
    elif blank := [sample.file for sample in samples if not roles(sample)]:
        say(f"Took {counted(len(blank), 'photo')} whose labels are empty as healthy: {some_of(blank)}.")
    return [replace(sample, annotation=Truth(sample.annotation, classes)) for sample in samples]


def _names_in(samples: Sequence[Sample]) -> Counter[str]:
    total: Counter[str] = Counter()
    for names in parallel_map(lambda sample: sample.annotation.names(), samples, "Reading labels"):
        total.update(names)
    return total


def _roles(samples: Sequence[Sample], amounts: Counter[str], known: dict[str, str]) -> dict[str, str]:
    role_of = {name: role for name in amounts if (role := role_by_name(name))} | known
    masks = [sample.annotation for sample in samples if isinstance(sample.annotation, MaskImage)]
    values = Counter({name: count for name, count in amounts.items() if masks and colour_of(name) is not None})
    if values.keys() - role_of.keys():
        role_of |= roles_of_values(values, {name: role for name, role in role_of.items() if name in values}, masks)
    return role_of


def role_by_name(name: str) -> str:
    words = " ".join(re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()))
    return next((role for role, pattern in ROLE_OF_NAME if re.fullmatch(pattern, words)), "")


def _given(settings: ClassRoles, found: Iterable[str]) -> dict[str, str]:
    role_of: dict[str, str] = {}
    for role in ROLES:
        wanted = getattr(settings, role)
        for name in [wanted] if isinstance(wanted, str) else wanted:
            if not (matches := [own for own in found if _spelling(own) == _spelling(name)]):
                raise InputError(f"classes.{role}: the labels have no '{name}'. {suggestion(name, found)}")
            for own in matches:
                if role_of.setdefault(own, role) != role:
                    raise InputError(f"classes: '{name}' is under both {role_of[own]} and {role}. Keep one.")
    return role_of


def _spelling(name: str) -> str:
    colour = colour_of(name.lower())
    return name_key(name) if colour is None else colour_name(int(colour @ PLACE_VALUES))
