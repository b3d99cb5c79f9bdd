"""What every command shares: its name in help texts, and the exit status."""

import argparse
import io
import sys
from collections.abc import Callable
from typing import NoReturn

from keras_leaf.errors import InputError

DONE, SOME_UNREADABLE, FAILED, INTERRUPTED = 0, 1, 2, 130
MODEL_HELP = "a run folder, an exported model, or the name of a shipped model"


class Parser(argparse.ArgumentParser):
    def __init__(self, name: str, description: str | None) -> None:
        super().__init__(prog=f"keras-leaf {name}", description=description)

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See '{self.prog} --help'.")


def run(command: Callable[[list[str]], int], arguments: list[str] | None = None) -> int:
    """Turn a user's mistake into one line and an exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name that the console cannot show must not end a run
    try:
        return command(sys.argv[1:] if arguments is None else arguments)
    except InputError as error:
        message = str(error)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        message = f"{place}{error.strerror or error}. Check the path, its permissions and the free space."
    except KeyboardInterrupt:
        return INTERRUPTED
    print("error:", " ".join(message.splitlines()), file=sys.stderr)
    return FAILED
