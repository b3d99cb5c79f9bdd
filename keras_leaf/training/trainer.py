"""The one fit loop: train, validate, keep the best weights, and save what a resumed run needs."""

import math
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import keras
import numpy as np

from keras_leaf.console import progress_bar, say
from keras_leaf.errors import InputError
from keras_leaf.recipe import Recipe
from keras_leaf.training import checkpoint
from keras_leaf.training.devices import Devices
from keras_leaf.training.fast_layers import speed_up
from keras_leaf.training.feed import batch, batch_maker, feed
from keras_leaf.training.hardware import fastest_precision, has_gpu
from keras_leaf.training.task import Task
from keras_leaf.training.warm_start import start_from

WARM_UP_SHARE = 0.05
TIMED_STEPS = 12


class Trainer:
    def __init__(self, task: Task, devices: Devices) -> None:
        self.task, self.recipe, self.devices = task, task.recipe, devices
        self.places = devices.share(self.recipe.batch_size)
        batch(task, self.places, 0)  # a mistake in the augmentation shows now, before anything is written
        # Validation and users get float32 at the full input size, whatever the network trains with.
        self.deployed = task.network(task.input_shape)
        self.deployed.jit_compile = keras.backend.backend() == "jax"
        if self.recipe.precision == "auto":
            self.recipe.precision = fastest_precision(self.deployed)
        keras.utils.set_random_seed(self.recipe.seed)
        weights = None if self.recipe.init else self.recipe.model.weights
        with devices.scope():
            self.network = task.network(task.training_shape, self.recipe.precision, weights)
            self.learner = task.learner(self.network)
        if self.recipe.init:
            start_from(self.recipe.init, self.network, task.logit_names)
        speed_up(self.network, on_cpu=not has_gpu())
        self.epoch_steps = math.ceil(max(len(task.epoch), self.recipe.min_epoch_size) / self.recipe.batch_size)
        self.round_steps = math.ceil((self.recipe.validate_every or 0) / self.recipe.batch_size) or self.epoch_steps
        self.stopping = False

    def run(self, images: np.ndarray) -> Any:
        return self.deployed.predict_on_batch(images.astype(np.float32))

    def fix_steps(self, started: float) -> None:
        """Write the run's length into the recipe. `started` is when the clock of `minutes` began."""
        if not self.recipe.steps:
            by_epochs = self.recipe.epochs * self.epoch_steps
            minutes = self.recipe.minutes
            self.recipe.steps = self._steps_until(started + 60 * minutes) if minutes else by_epochs
        self.recipe.steps = self.devices.agreed(self.recipe.steps)

    def train(self, folder: Path, on_round: Callable[[checkpoint.Progress], None]) -> checkpoint.Progress:
        """Train to the end or to Ctrl-C, and leave the best weights in `deployed`."""
        steps = self.recipe.steps or 0
        self._compile(steps)
        progress = checkpoint.restore(folder, self.learner)
        if self.devices.agreed(progress.step) != progress.step:
            raise InputError(f"{folder}: its checkpoint is not the first process's. Resume from a shared folder.")
        bar = progress_bar("Training", steps, "step")
        bar.update(progress.step)
        with bar, self._stopping_on_interrupt():
            while progress.step < steps and not self.stopping:
                began, first = time.monotonic(), progress.step
                loss, taken = self._fit(range(first, min(first + self.round_steps, steps)), bar.update)
                progress.step += taken
                row = {"epoch": round(progress.step / self.epoch_steps, 2), "step": progress.step, "loss": loss}
                self._validate(row, progress)
                if self.devices.rank:
                    continue
                if not self.stopping:  # a resumed run goes on from the last whole round
                    checkpoint.save(folder, self.learner, progress)
                on_round(progress)
                bar.clear()
                say(
                    _round_line(
                        row, steps / self.epoch_steps, (time.monotonic() - began) / taken * (steps - progress.step)
                    )
                )
        self.deployed.set_weights(progress.best_weights)
        return progress

    def _validate(self, row: dict[str, float], progress: checkpoint.Progress) -> None:
        weights = self.network.get_weights()
        if not math.isfinite(row["loss"]) or not all(np.isfinite(array).all() for array in weights):
            raise InputError(
                f"The loss became NaN by step {progress.step}. Start a new run with a lower rate, such as --set "
                f"learning_rate={self.recipe.learning_rate / 10:g}, or with --set precision=float32."
            )
        self.deployed.set_weights(weights)
        row |= {f"val_{name}": float(value) for name, value in self.task.validate(self.run).items()}
        progress.history.append(row)
        score = f"val_{self.task.score_name}"
        if not progress.best or row[score] >= progress.best[score]:
            progress.best, progress.best_weights = row, weights

    def _compile(self, steps: int) -> None:
        # In TensorFlow, XLA is slower than oneDNN on a CPU, and cannot span mirrored devices.
        jit = keras.backend.backend() == "jax" or (has_gpu() and self.devices.count == 1)
        with self.devices.scope():
            self.learner.compile(_optimizer(self.recipe, steps), self.task.loss(), jit_compile=jit)
            self.learner.optimizer.build(self.learner.trainable_variables)

    def _fit(self, steps: range, on_step: Callable[[], Any]) -> tuple[float, int]:
        """The mean loss, and the number of steps taken."""
        taken = 0

        def after_step(_: int, logs: dict[str, float]) -> None:
            nonlocal taken
            taken += 1
            on_step()
            self.learner.stop_training = self.stopping or not math.isfinite(logs["loss"])

        callback = keras.callbacks.LambdaCallback(on_train_batch_end=after_step)
        forked = has_gpu() and sys.platform == "linux"
        with batch_maker(self.task, self.places, forked) as make, self.devices.scope():
            settings = {"steps_per_epoch": len(steps), "callbacks": [callback], "shuffle": False, "verbose": 0}
            fitted = self.learner.fit(feed(make, steps), **settings)
        return fitted.history["loss"][0], taken

    def _steps_until(self, deadline: float) -> int:
        """Time some steps and a validation, and then undo them."""
        self._compile(TIMED_STEPS)
        variables = checkpoint.state_of(self.learner)
        before = [variable.numpy() for variable in variables]
        times = [time.monotonic()]
        self._fit(range(TIMED_STEPS), lambda: times.append(time.monotonic()))
        self.run(np.zeros((1, *self.task.input_shape)))
        validating = time.monotonic()
        self.task.validate(self.run)
        now = time.monotonic()
        for variable, value in zip(variables, before, strict=True):
            variable.assign(value)
        step = (times[-1] - times[3]) / (TIMED_STEPS - 3) + (now - validating + 0.5) / self.round_steps
        tracing = times[1] - times[0]  # paid again to train, and about three times more to convert
        return max(TIMED_STEPS, int((deadline - now - 4 * tracing) / step))

    @contextmanager
    def _stopping_on_interrupt(self) -> Iterator[None]:
        """The first Ctrl-C ends training after the current step, unless other processes wait for the next one."""
        if threading.current_thread() is not threading.main_thread() or self.devices.processes > 1:
            yield
            return

        def stop(*_: object) -> None:
            self.stopping = True
            signal.signal(signal.SIGINT, usual)

        usual = signal.signal(signal.SIGINT, stop)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, usual)


def _optimizer(recipe: Recipe, steps: int) -> keras.Optimizer:
    rate: Any = recipe.learning_rate
    if recipe.schedule == "cosine":
        warm_up = math.ceil(WARM_UP_SHARE * steps)
        rate = keras.optimizers.schedules.CosineDecay(
            rate / 20, max(1, steps - warm_up), warmup_target=rate, warmup_steps=warm_up
        )
    if recipe.optimizer == "sgd":
        optimizer = keras.optimizers.SGD(rate, momentum=0.9, weight_decay=recipe.weight_decay or None)
    else:
        optimizer = keras.optimizers.Adam(rate, weight_decay=recipe.weight_decay or None)  # decoupled, as in AdamW
    optimizer.exclude_from_weight_decay(var_names=["gamma", "beta", "bias"])
    return optimizer


def _round_line(row: dict[str, float], epochs: float, seconds_left: float) -> str:
    figures = "  ".join(f"{name} {value:.4f}" for name, value in row.items() if name not in ("epoch", "step"))
    minutes, seconds = divmod(round(seconds_left), 60)
    return f"Epoch {row['epoch']:g}/{round(epochs, 2):g}  {figures}  {minutes}:{seconds:02d} left"
