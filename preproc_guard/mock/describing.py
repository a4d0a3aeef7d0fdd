"""A program for the mock runtime outside a check: a .rknn file on its input becomes a description."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from preproc_guard.errors import ModelError
from preproc_guard.mock.description import describe
from preproc_guard.mock.models import MockModel
from preproc_guard.targets.rknn.model_file import read_rknn_file


def main(platform: str) -> None:
    with TemporaryDirectory(prefix="preproc-guard-") as folder:
        path = Path(folder, "model.rknn")
        path.write_bytes(sys.stdin.buffer.read())
        try:
            file = read_rknn_file(path)
        except ModelError as error:
            sys.exit(str(error).replace(str(path), "The model"))
    if not file.inputs or not file.outputs:
        sys.exit(f"Only `preproc-guard check` can stand in for this model. {file.why_hidden}")
    sys.stdout.buffer.write(describe(MockModel.of_file(file), file.platform or platform))


if __name__ == "__main__":
    main(sys.argv[1])
