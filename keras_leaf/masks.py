"""Turn boxes into COCO instance masks."""

import sys

from keras_leaf.command import DONE, SOME_UNREADABLE, Parser, run


def command(arguments: list[str]) -> int:
    parser = Parser("masks", __doc__)
    parser.add_argument("data", metavar="DIR", help="photos with COCO, Pascal VOC, YOLO, CVAT or Labelme boxes")
    parser.add_argument("--out", required=True, metavar="DIR")
    parser.add_argument("--grabcut", default="guided", choices=["guided", "paper"], help="default: guided")
    parser.add_argument("--redraw", action="store_true", help="also replace the outlines that the labels have")
    options = parser.parse_args(arguments)

    from keras_leaf.workflows.masking import make_masks

    return SOME_UNREADABLE if make_masks(**vars(options))["unreadable"] else DONE


if __name__ == "__main__":
    sys.exit(run(command))
