"""Found through PYTHONPATH, so every Python process of a side loads the stand-ins before its own code.

Its syntax suits any Python, so that one which is too old can say so.
"""

import os
import sys

_HERE = os.path.dirname(os.path.abspath(__file__))
_PACKAGE = "_preproc_guard_worker"
_OLDEST_PYTHON = (3, 8)


def _load_recorders():  # type: () -> None
    import importlib.util

    spec = importlib.util.spec_from_file_location(
        _PACKAGE, os.path.join(os.path.dirname(_HERE), "__init__.py")
    )
    assert spec
    sys.modules[_PACKAGE] = importlib.util.module_from_spec(spec)
    importlib.import_module(_PACKAGE + ".inside.installing").install()


def _load_the_hidden_sitecustomize():  # type: () -> None
    import importlib.machinery
    import importlib.util

    spec = importlib.machinery.PathFinder.find_spec("sitecustomize")
    if spec and spec.loader:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != _HERE]
# Python carries on after an error here, and the script must never run without its guards.
if sys.version_info < _OLDEST_PYTHON:
    sys.stderr.write(
        "preproc-guard runs your code in Python 3.8 or later, not " + sys.version.split()[0] + ".\n"
    )
    os._exit(1)
try:
    _load_recorders()
except Exception:
    sys.excepthook(*sys.exc_info())
    os._exit(1)
_load_the_hidden_sitecustomize()
