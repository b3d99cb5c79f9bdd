"""Write a model as SavedModel, TFLite or ONNX, checked against Keras."""

import os
import sys

from keras_leaf.command import DONE, Parser, run


def command(arguments: list[str]) -> int:
    parser = Parser("export", __doc__)
    parser.add_argument("model", help="a run folder, or the name of a shipped model")
    parser.add_argument("--format", required=True, choices=["savedmodel", "tflite", "onnx"])
    parser.add_argument("--precision", default="float32", choices=["float32", "float16", "int8"], help="for tflite")
    parser.add_argument("--data", metavar="DIR", help="the photos to calibrate and score on (default: the run's)")
    parser.add_argument("--accept-loss", action="store_true", help="keep an export that loses more than the margin")
    parser.add_argument("--out", required=True, metavar="PATH")
    options = parser.parse_args(arguments)

    os.environ["KERAS_BACKEND"] = "tensorflow"  # the converters need it, whichever back end trained the model
    from keras_leaf.workflows.exporting import export_model

    export_model(**vars(options))
    return DONE


if __name__ == "__main__":
    sys.exit(run(command))
