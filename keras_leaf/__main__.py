"""Tell from photos which leaves are sick, with what, and how badly."""

import sys
from importlib import import_module

from keras_leaf.command import DONE, run
from keras_leaf.errors import InputError, suggestion

COMMANDS = ("train", "evaluate", "export", "predict", "diagnose", "masks", "download")


def dispatch(arguments: list[str]) -> int:
    if not arguments or arguments[0] in ("-h", "--help"):
        print(f"usage: keras-leaf COMMAND [--help]\n\n{__doc__}\n")
        for name in COMMANDS:
            print(f"  {name:10}{import_module(f'keras_leaf.{name}').__doc__}")
        return DONE
    if arguments[0] not in COMMANDS:
        raise InputError(f"unknown command '{arguments[0]}'. {suggestion(arguments[0], COMMANDS)}")
    return import_module(f"keras_leaf.{arguments[0]}").command(arguments[1:])


def main(arguments: list[str] | None = None) -> int:
    return run(dispatch, arguments)


if __name__ == "__main__":
    sys.exit(main())
