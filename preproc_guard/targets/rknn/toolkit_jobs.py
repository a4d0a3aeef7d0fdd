"""The loop of the toolkit's child process. `toolkit.py` is the other end."""

import importlib
from importlib.metadata import PackageNotFoundError, version
from typing import Any

from preproc_guard.errors import ModelError
from preproc_guard.worker.child import serve

INSTALL_HINT = "Install it with: pip install 'preproc-guard[rknn]' (it needs Linux, and Python 3.10 to 3.12)."


# The tests run with the first. The second is the release before it.
TESTED_VERSION, _EARLIER_VERSION = "2.5.0", "2.3.2"


def version_to_try(is_crash: bool = True) -> str:
    """An exception in the tested version is most likely the model's doing."""
    try:
        installed = version("rknn-toolkit2")
    except PackageNotFoundError:
        return ""
    if installed == TESTED_VERSION and not is_crash:
        return ""
    other = _EARLIER_VERSION if installed == TESTED_VERSION else TESTED_VERSION
    return f" This is version {installed}. Try: pip install rknn-toolkit2=={other}"


def main() -> None:
    serve(_perform)


def _perform(request: dict[str, Any]) -> dict[str, Any]:
    module, name = request.pop("_job")
    try:
        result: dict[str, Any] = getattr(importlib.import_module(module), name)(**request)
    except ImportError as error:
        return {"_error": f"rknn-toolkit2 cannot be imported ({error}). {INSTALL_HINT}"}
    except ModelError as error:
        return {"_error": str(error), "_show_log": True}
    except (Exception, SystemExit) as error:
        # The toolkit puts whole tracebacks in its messages, with the cause on the last line.
        cause = (str(error).strip().splitlines() or [""])[-1]
        return {
            "_error": (
                f"rknn-toolkit2 failed with {type(error).__name__}: {cause}{version_to_try(is_crash=False)}"
            )
        }
    return result


def require_success(step: str, status: object) -> None:
    """For jobs: the toolkit reports many failures only as -1 or None."""
    if status is None or (isinstance(status, int) and status != 0):
        raise ModelError(f"rknn-toolkit2's {step} failed (it returned {status}).")
