"""Train: read, split, fit, calibrate, convert, score, and write the card."""

import shutil
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from keras_leaf.console import say
from keras_leaf.data.copies import content_hash, identify, label_hashes
from keras_leaf.data.drawn import write_drawn_classes
from keras_leaf.data.samples import Sample
from keras_leaf.data.split_record import read_split, write_split
from keras_leaf.data.splits import assign_splits
from keras_leaf.data.tables import write_table
from keras_leaf.errors import InputError
from keras_leaf.files import STAGING, PathName, make_output_folder, read_text, write_text
from keras_leaf.inference.loading import find_run
from keras_leaf.recipe import Recipe
from keras_leaf.reports.plots import plot_curves
from keras_leaf.workflows.run_folder import recipe_for_run, run_folder

if TYPE_CHECKING:
    from keras_leaf.training.task import Builder
    from keras_leaf.training.trainer import Trainer

LABELS_HASH = ".labels-hash"  # kept until the run finishes


def fit(
    recipe: PathName | None = None,
    data: PathName | None = None,
    out: PathName | None = None,
    model: "Builder | None" = None,  # noqa: UP037  inspect.signature would look the name up
    *,
    settings: Mapping[str, Any] | None = None,
    resume: bool = False,
) -> Path:
    """Train a model and return its run folder.

    `model` is your own builder, `(input_shape, classes) -> keras.Model`, in place of the recipe's network.
    `settings` changes recipe keys, as in `{"epochs": 5, "model.size": 160}`.
    """
    changes = {**(settings or {}), **({"data": str(data)} if data else {})}
    source = recipe or ("classify" if "data" in changes else "demo")
    with run_folder(out, source, resume) as folder:
        if resume and not (recipe or data or (folder / "config.yaml").exists()):
            raise InputError(f"{folder}: it holds no run to resume. Check --out, or repeat the first command.")
        _fit(source, changes, folder, model, resume)
    return folder


def _fit(source: PathName, changes: Mapping[str, Any], folder: Path, model: Builder | None, resume: bool) -> None:
    started = time.monotonic()
    resuming = resume and (folder / "config.yaml").exists()
    plan = recipe_for_run(source, changes, folder, resume)
    if plan.model.builder and not model:
        raise InputError(f"This recipe's network is {plan.model.builder}. Pass it to keras_leaf.fit as model=.")
    plan.model.builder = getattr(model, "__qualname__", type(model).__name__) if model else None
    if not plan.data and source == "demo":
        plan.data = str(folder / "leaves")
        make_output_folder(folder)
        write_drawn_classes(Path(plan.data))
    if not plan.data:
        raise InputError(f"{source}: no photos to train on. Add --data DIR.")
    plan.data = str(Path(plan.data).resolve())

    task_type = import_module(f"keras_leaf.training.{plan.task}").TASK
    samples, record = _split(task_type.read(Path(plan.data), plan), plan)
    pairs = zip((sample.hash for sample in samples), label_hashes(samples), strict=True)
    labels = content_hash(str(sorted(pairs)).encode())
    relabelled = (folder / LABELS_HASH).exists() and read_text(folder / LABELS_HASH) != labels
    if resuming and (relabelled or _placing(record) != _placing(read_split(folder / "split.csv"))):
        raise InputError(f"{plan.data}: the photos or their labels changed since {folder} began. Start a new run.")
    task = task_type(plan, samples, model)

    from keras_leaf.training.devices import find_devices
    from keras_leaf.training.trainer import Trainer

    devices = find_devices()
    trainer = Trainer(task, devices)
    trainer.fix_steps(started)
    if devices.rank:  # only the first process writes
        trainer.train(folder, lambda _: None)
        devices.agreed(0)  # JAX ends a job soon after one of its processes does
        return
    if not resuming and (folder / "config.yaml").exists():
        raise InputError(f"{folder}: another run has started there meanwhile. Choose another --out.")
    make_output_folder(folder)
    write_split(folder / "split.csv", record)
    write_text(folder / LABELS_HASH, labels)
    write_text(folder / "config.yaml", plan.to_yaml())  # from here on, the run can be resumed
    _train(trainer, task.scored(samples), folder)
    devices.agreed(0)


def _split(found: list[Sample], recipe: Recipe) -> tuple[list[Sample], list[Sample]]:
    """This run's samples, and the record of all that the model will have learnt from, in earlier runs too."""
    earlier = read_split(find_run(recipe.init) / "split.csv") if recipe.init else []
    samples = assign_splits(Path(recipe.data or ""), identify(found)[0], recipe.split, earlier)
    counts = Counter(sample.split for sample in samples)
    say(f"Photos: {counts['train']:,} to train on, {counts['val']:,} to validate on, {counts['test']:,} to test on.")
    if recipe.split.leaky:
        say("The split is leaky, as asked: copies and photos of one leaf are on both sides, which flatters the scores.")
    group_of = {sample.hash: sample.group for sample in samples}
    placed = {(sample.hash, sample.split) for sample in samples}
    learnt = [old for old in earlier if old.split in ("train", "val") and (old.hash, old.split) not in placed]
    return samples, [*samples, *(replace(old, group=group_of.get(old.hash, old.group)) for old in learnt)]


def _placing(samples: Sequence[Sample]) -> set[tuple[str, str, str | None]]:
    return {(sample.hash, sample.label, sample.split) for sample in samples}


def _train(trainer: Trainer, samples: list[Sample], folder: Path) -> None:
    from keras_leaf.training import checkpoint
    from keras_leaf.workflows.saving import save_run

    task, recipe = trainer.task, trainer.recipe
    where = f" on {trainer.devices.count} devices" if trainer.devices.count > 1 else ""
    say(f"Training {trainer.deployed.count_params():,} parameters for {recipe.steps:,} steps{where}, into {folder}.")
    progress = trainer.train(folder, lambda now: write_table(folder / "history.csv", list(now.best), now.history))
    plot_curves(progress.history, progress.best["epoch"], folder / "curves.png")

    model = task.finish(trainer.deployed, trainer.run)
    card = task.card
    card.credit, card.limits, card.leaky_split = recipe.credit, recipe.limits, recipe.split.leaky
    card.parameters, card.best_epoch = model.count_params(), progress.best["epoch"]
    card.recorded_photos = len(read_split(folder / "split.csv"))
    card.finished = progress.step == recipe.steps
    save_run(model, card, samples, folder, try_int8=recipe.int8 and card.finished)
    if not card.finished:
        say(f"Stopped. {folder} holds the best model so far. Go on with: keras-leaf train --out {folder} --resume")
        raise KeyboardInterrupt
    for name in (checkpoint.FILE, LABELS_HASH):
        (folder / name).unlink(missing_ok=True)
    for scratch in folder.glob(f"{STAGING}*"):  # that a kill left
        shutil.rmtree(scratch)
    unseen = "DIR, with photos of other leaves" if recipe.split.leaky else recipe.data
    say(f"Done. For a test score: keras-leaf evaluate {folder} --data {unseen}")
