"""Find the leaves in field photos, and name each one's disease."""

import sys

from keras_leaf.command import DONE, SOME_UNREADABLE, Parser, add_result_options, given, run


def command(arguments: list[str]) -> int:
    parser = Parser("diagnose", __doc__)
    add_result_options(parser)
    parser.add_argument("--finder", metavar="MODEL", help="default: leaves")
    parser.add_argument("--classifier", metavar="MODEL|none", help="default: tomato-field")
    parser.add_argument("--lesions", metavar="MODEL", help="also measure each leaf's lesions")
    parser.add_argument("--view", choices=["auto", "near", "far", "dd"], help="default: auto; dd is the paper's rule")
    options = parser.parse_args(arguments)

    from keras_leaf.workflows.prediction import diagnose_to_folder

    return SOME_UNREADABLE if diagnose_to_folder(**given(options))["unreadable"] else DONE


if __name__ == "__main__":
    sys.exit(run(command))
