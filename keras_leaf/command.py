"""What every command shares: its name in help texts, and the exit status."""

import argparse
import io
import sys
from collections.abc import Callable
from typing import Any, NoReturn

from keras_leaf.errors import InputError

DONE, SOME_UNREADABLE, FAILED, INTERRUPTED = 0, 1, 2, 130
MODEL_HELP = "a run folder, an exported model, or the name of a shipped model"


class Parser(argparse.ArgumentParser):
    def __init__(self, name: str, description: str | None) -> None:
        super().__init__(prog=f"keras-leaf {name}", description=description)

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See '{self.prog} --help'.")


def add_result_options(parser: Parser) -> None:
    """Those of the commands that write results.csv."""
    parser.add_argument("photos", nargs="+", help="files, or folders to search")
    parser.add_argument("--out", required=True, metavar="DIR")
    parser.add_argument("--masks", action="store_true", help="write lesions as PNGs, and organs as instances.json")
    parser.add_argument("--overlays", action="store_true", help="draw each result on its photo")
    parser.add_argument("--report", action="store_true", help="write report.html")
    parser.add_argument("--metadata", metavar="CSV", help="your own columns, joined on 'file'")
    parser.add_argument("--min-score", type=float, metavar="S", help="of an organ; default: the card's")


def given(options: argparse.Namespace) -> dict[str, Any]:
    return {name: value for name, value in vars(options).items() if value is not None and value is not False}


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
