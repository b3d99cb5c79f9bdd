"""Train the runs behind the papers' tables, and write the tables to OUT/tables.md.

Run it again to resume. Copies that run at once, one for each core or GPU, share the rows.
"""

import argparse
import json
import multiprocessing
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from keras_leaf.errors import InputError
from keras_leaf.files import write_text
from keras_leaf.recipe import load_recipe, parse_yaml
from papers.costs import COSTS, measure_costs
from papers.experiments import EXPERIMENTS
from papers.runs import METRICS, complete_row
from papers.tables import all_tables


def make(result: Path, lock: Path, work: Callable[[], None]) -> None:
    """In a process of its own, which gives back its memory and counts its own time."""
    if not result.exists():
        process = multiprocessing.get_context("spawn").Process(target=unless_taken, args=(result, lock, work))
        process.start()
        process.join()
        if process.exitcode:
            raise SystemExit(f"Stopped before {result} was written.")


def unless_taken(result: Path, lock: Path, work: Callable[[], None]) -> None:
    with suppress(Timeout), plain_errors(), FileLock(lock, blocking=False):
        if not result.exists():
            work()


@contextmanager
def plain_errors() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise SystemExit(f"error: {error}") from None


def run_experiment(name: str, data: Path, budget: dict[str, Any], folder: Path) -> None:
    for row in EXPERIMENTS[name].rows:
        load_recipe(row.recipe, budget)  # a mistyped key is refused before it is recorded
    record = folder / "budget.json"
    folder.mkdir(parents=True, exist_ok=True)
    if not record.exists():
        write_text(record, json.dumps(budget))
    if json.loads(record.read_text()) != budget:
        raise SystemExit(f"{folder}: its rows have another budget, {record.read_text()}. Choose another --out.")
    for row in EXPERIMENTS[name].rows:
        run = folder / row.name
        make(run / METRICS, folder / f"{row.name}.lock", partial(complete_row, row, budget, data, run))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plantvillage", type=Path, help="PlantVillage's tomato classes")
    parser.add_argument("--bracol", type=Path, help="the folder of images/ and annotations/")
    parser.add_argument("--laboro", type=Path, help="Laboro Tomato, with its outlines")
    parser.add_argument("--peers", type=Path, help="the Python of `make peers`, to time the networks; keep others idle")
    parser.add_argument("--only", nargs="+", choices=list(EXPERIMENTS), default=list(EXPERIMENTS))
    parser.add_argument("--full", action="store_true", help="the recipes' own sizes and schedules, which need a GPU")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="change every row's budget")
    parser.add_argument("--out", type=Path, default="build/papers")
    options = parser.parse_args()
    changes = {key: parse_yaml(value, key) for key, _, value in (setting.partition("=") for setting in options.set)}
    if changes.keys() & {"epochs", "minutes"}:
        parser.error("the rows of a table take the same number of steps. Give --set steps=N.")
    options.out.mkdir(parents=True, exist_ok=True)
    for name in options.only:
        if data := getattr(options, EXPERIMENTS[name].data):
            budget = ({} if options.full else EXPERIMENTS[name].short) | changes
            run_experiment(name, data, budget, options.out / name)
    if options.peers:
        make(options.out / COSTS, options.out / "costs.lock", partial(measure_costs, options.peers, options.out))
    tables = all_tables(options.out)
    write_text(options.out / "tables.md", tables)
    print(tables)


if __name__ == "__main__":
    with plain_errors():
        main()
