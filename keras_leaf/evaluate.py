"""Score a model on labelled photos that it did not learn from."""

import sys

from keras_leaf.command import DONE, MODEL_HELP, SOME_UNREADABLE, Parser, run


def command(arguments: list[str]) -> int:
    parser = Parser("evaluate", __doc__)
    parser.add_argument("model", help=MODEL_HELP)
    parser.add_argument("--data", required=True, metavar="DIR", help="the labelled photos")
    parser.add_argument("--split", default="test", choices=["test", "val", "all"], help="default: test")
    parser.add_argument("--out", metavar="DIR", help="default: a new folder in the run folder, or under runs/")
    parser.add_argument("--feature-maps", action="store_true", help="also picture a lesion model's feature maps")
    options = parser.parse_args(arguments)

    from keras_leaf.workflows.evaluation import evaluate_model

    return SOME_UNREADABLE if evaluate_model(**vars(options))["left_out"]["unreadable"] else DONE


if __name__ == "__main__":
    sys.exit(run(command))
