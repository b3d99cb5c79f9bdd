"""Run a model on photos and write results.csv."""

import sys

from keras_leaf.command import DONE, MODEL_HELP, SOME_UNREADABLE, Parser, add_result_options, given, run


def limits(text: str) -> list[float]:
    return [float(limit) for limit in text.split(",")]


def command(arguments: list[str]) -> int:
    parser = Parser("predict", __doc__)
    parser.add_argument("model", help=MODEL_HELP)
    add_result_options(parser)
    lesions = parser.add_argument_group("lesion models")
    lesions.add_argument("--per-leaf", action="store_true", help="a row for each separate leaf")
    lesions.add_argument("--grades", type=limits, metavar="A,B,…", help="each grade's upper limit, in percent")
    lesions.add_argument("--grade-on", choices=["leaf", "image"], help="default: leaf")
    lesions.add_argument("--leaf-from", choices=["model", "colour"], help="colour needs a plain background")
    lesions.add_argument("--min-lesion-pixels", type=int, metavar="N", help="ignore smaller specks")
    lesions.add_argument("--pixels-per-mm", type=float, metavar="N", help="adds areas in mm²")
    lesions.add_argument("--group-by", metavar="COLUMN,…", help="metadata columns for summary.csv's rows")
    options = parser.parse_args(arguments)

    from keras_leaf.workflows.prediction import predict_to_folder

    return SOME_UNREADABLE if predict_to_folder(**given(options))["unreadable"] else DONE


if __name__ == "__main__":
    sys.exit(run(command))
