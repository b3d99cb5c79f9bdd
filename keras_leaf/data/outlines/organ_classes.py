"""The classes of an organ model, and which of them are leaves and fruit."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from keras_leaf.card import Card, Label, Role
from keras_leaf.console import counted, say, some_of
from keras_leaf.data.outlines.instances import Instance
from keras_leaf.data.outlines.outlines import Outlines
from keras_leaf.data.photos import Size
from keras_leaf.data.samples import Sample, name_key
from keras_leaf.errors import InputError, suggestion
from keras_leaf.recipe import OrganClasses

MAX_INSTANCES = 2000  # in one photo
NO_CLASS = "__ignore__"  # Labelme's
LEAF = re.compile(r"(?<![a-z])(leaf|leafs|leaves|leaflets?|cotyledons?)(?![a-z])")
FRUIT = re.compile(r"(?<![a-z])(fruits?|\w*berry|\w*berries|pods?|(un)?ripe(ned)?)(?![a-z])")


@dataclass(frozen=True)
class Organs:
    """A photo's instances, under the names of a model's classes."""

    outlines: Outlines
    labels: list[Label]
    ignored: list[str]
    class_of: dict[str, str]  # for each name in the data that is not ignored

    def instances(self, size: Size) -> list[Instance]:
        found = [own for own in self.outlines.instances(size) if own.name in self.class_of]
        return [replace(own, name=self.class_of[own.name]) for own in found]

    def count(self) -> int:
        return sum(count for name, count in self.outlines.object_names().items() if name in self.class_of)


def with_organ_classes(samples: Sequence[Sample], settings: OrganClasses, folder: Path) -> list[Sample]:
    """The samples with `Organs` as their annotation, in classes found from the data."""
    names = _names_in(samples)
    given = {name_key(NO_CLASS): "ignore"}
    for role in ("leaf", "fruit", "ignore"):
        wanted = getattr(settings, role)
        for name in [wanted] if isinstance(wanted, str) else wanted:
            if name_key(name) not in map(name_key, [*names, settings.merge or ""]):
                raise InputError(f"classes.{role}: the labels have no '{name}'. {suggestion(name, names)}")
            given[name_key(name)] = role
    ignored = [name for name in names if given.get(name_key(name)) == "ignore"]
    spellings: dict[str, list[str]] = {}
    for name in names:
        if name not in ignored:
            spellings.setdefault(name_key(settings.merge or name), []).append(name)
    if not spellings:
        raise InputError(f"{folder}: its labels have no boxes or outlines to learn from. Draw some.")
    labels = [
        Label(name=settings.merge or aliases[0], role=given.get(key) or _role(key), aliases=aliases)  # type: ignore[arg-type]
        for key, aliases in sorted(spellings.items())
    ]
    class_of = {alias: label.name for label in labels for alias in label.aliases}
    return [replace(sample, annotation=Organs(sample.annotation, labels, ignored, class_of)) for sample in samples]


def matched_to_finder(samples: Sequence[Sample], card: Card, folder: Path) -> list[Sample]:
    """As `with_organ_classes`, in a model's classes: by name, or else where only one class can be meant."""
    known = {name_key(name): label.name for label in card.labels for name in [*label.aliases, label.name]}
    names = [name for name in _names_in(samples) if name_key(name) not in map(name_key, [*card.ignored, NO_CLASS])]
    class_of = {}
    for name in names:
        role = _role(name_key(name))
        alike = [label.name for label in card.labels if label.role == role != "class"]
        if len(names) == len(card.labels) == 1 and "class" in (role, card.labels[0].role):
            alike = card.label_names
        if name_key(name) not in known and len(alike) != 1:
            raise InputError(
                f"{folder}: cannot tell which of the model's classes '{name}' is. "
                f"Name it as one of: {some_of(card.label_names, 12)}."
            )
        class_of[name] = known.get(name_key(name)) or alike[0]
    return [replace(s, annotation=Organs(s.annotation, card.labels, card.ignored, class_of)) for s in samples]


def say_unused(found: Sequence[tuple[Sample, Sequence[Instance]]]) -> None:
    """Given each photo's instances, name the labels that will not train or score."""
    if crowds := [sample.file for sample, own in found for instance in own if instance.crowd]:
        say(f"Ignoring {counted(len(crowds), 'region')} marked as crowd or difficult: {some_of(sorted(set(crowds)))}.")
    if files := [sample.file for sample, own in found if len(own) < sample.annotation.count()]:
        say(f"Left out boxes that are empty or outside the photo, in {counted(len(files), 'photo')}: {some_of(files)}.")


def _names_in(samples: Sequence[Sample]) -> list[str]:
    """The commonest first, so that a class takes its usual spelling."""
    total: Counter[str] = Counter()
    for sample in samples:
        if (own := sample.annotation.object_names()).total() > MAX_INSTANCES:
            raise InputError(f"{sample.path}: it has over {MAX_INSTANCES:,} labels. Cut the photo into parts.")
        total.update(own)
    return sorted(total, key=lambda name: (-total[name], name))


def _role(key: str) -> Role:
    return "leaf" if LEAF.search(key) else "fruit" if FRUIT.search(key) else "class"
