"""Time a recipe's batches alone, on one core and on more: a GPU trains no faster than this. Linux only."""

import argparse
import os
import time
from importlib import import_module
from pathlib import Path

from keras_leaf.data.copies import identify
from keras_leaf.data.splits import assign_splits
from keras_leaf.parallel import in_threads
from keras_leaf.recipe import load_recipe
from keras_leaf.training.feed import batch_maker

IMAGES = 6000

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipe")
    parser.add_argument("data", type=Path)
    options = parser.parse_args()
    recipe = load_recipe(options.recipe, {"data": str(options.data)})
    kind = import_module(f"keras_leaf.training.{recipe.task}").TASK
    task = kind(recipe, assign_splits(options.data, identify(kind.read(options.data, recipe))[0], recipe.split), None)
    cores, steps = sorted(os.sched_getaffinity(0)), range(IMAGES // recipe.batch_size)
    for count in sorted({2**power for power in range(len(cores).bit_length())} | {len(cores)}):
        os.sched_setaffinity(0, cores[:count])
        for forked in (False, True):
            with batch_maker(task, range(recipe.batch_size), forked) as make:
                start = time.perf_counter()
                images = recipe.batch_size * sum(1 for _ in in_threads(make, steps))
                speed = images / (time.perf_counter() - start)
            print(f"{count} cores, {'forked' if forked else 'threads'}: {speed:,.0f} images/s")
