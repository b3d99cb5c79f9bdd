"""Download a public data set from its makers."""

import sys

from keras_leaf.command import DONE, Parser, run
from keras_leaf.workflows.downloading import DATA_SETS, REPOSITORY, download_data


def command(arguments: list[str]) -> int:
    parser = Parser("download", __doc__)
    parser.add_argument("name", help=" or ".join(DATA_SETS))
    parser.add_argument("--out", required=True, metavar="DIR", help="a new folder")
    parser.add_argument("--repository", default=REPOSITORY, metavar="URL", help="a mirror of the makers' repository")
    download_data(**vars(parser.parse_args(arguments)))
    return DONE


if __name__ == "__main__":
    sys.exit(run(command))
