"""Train a model. With no arguments, a short demo on drawn leaves."""

import sys

from keras_leaf.command import DONE, Parser, run
from keras_leaf.errors import InputError


def command(arguments: list[str]) -> int:
    parser = Parser("train", __doc__)
    parser.add_argument("recipe", nargs="?", help="a YAML file, or a name such as classify or lesions")
    parser.add_argument("--data", metavar="DIR", help="the labelled photos")
    parser.add_argument("--out", metavar="RUN", help="the run folder (default: a new one under runs/)")
    length = parser.add_mutually_exclusive_group()
    length.add_argument("--epochs", type=int, metavar="N")
    length.add_argument("--minutes", type=float, metavar="M", help="train for as many steps as fit this time")
    parser.add_argument("--init", metavar="MODEL", help="start from this run folder or shipped model")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="change a recipe key")
    parser.add_argument("--resume", action="store_true", help="go on with an unfinished run")
    parser.add_argument("--distributed", action="store_true", help="join the other processes of a JAX job")
    options = parser.parse_args(arguments)
    if options.distributed:
        if not (options.out and (options.data or options.resume or options.recipe not in (None, "demo"))):
            raise InputError("--distributed: the processes need one data set and one run folder. Add --data and --out.")
        from keras_leaf.training.devices import join_processes

        join_processes()

    from keras_leaf.recipe import parse_yaml
    from keras_leaf.workflows.fitting import fit

    settings = {key: value for key in ("epochs", "minutes", "init") if (value := getattr(options, key)) is not None}
    for setting in options.set:
        key, equals, value = setting.partition("=")
        if not equals:
            raise InputError(f"--set {setting}: write it as KEY=VALUE, such as batch_size=16.")
        settings[key.strip()] = parse_yaml(value, f"--set {key}")
    fit(options.recipe, options.data, options.out, settings=settings, resume=options.resume)
    return DONE


if __name__ == "__main__":
    sys.exit(run(command))
