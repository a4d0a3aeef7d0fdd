"""The loop of the toolkit's child process. `toolkit.py` is the other end."""

import importlib
from typing import Any

from preproc_guard.errors import ModelError
from preproc_guard.worker.child import serve

INSTALL_HINT = "Install it with: pip install 'preproc-guard[rknn]' (it needs Linux, and Python 3.10 to 3.12)."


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
        return {"_error": f"rknn-toolkit2 failed with {type(error).__name__}: {cause}"}
    return result


def require_success(step: str, status: object) -> None:
    """For jobs: the toolkit reports many failures only as -1 or None."""
    if status is None or (isinstance(status, int) and status != 0):
        raise ModelError(f"rknn-toolkit2's {step} failed (it returned {status}).")
