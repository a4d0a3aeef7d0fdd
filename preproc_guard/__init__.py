"""Keep image preprocessing identical between training and deployment."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from preproc_guard.errors import MismatchError, PreprocGuardError

if TYPE_CHECKING:
    from preproc_guard.api.checking import check
    from preproc_guard.findings.finding import Finding
    from preproc_guard.reports.model import Report
    from preproc_guard.runtime.frame import Frame
    from preproc_guard.runtime.preprocessor import Preprocessor, load

__all__ = [
    "Finding",
    "Frame",
    "MismatchError",
    "PreprocGuardError",
    "Preprocessor",
    "Report",
    "check",
    "load",
]

# Imported on first use, so that an inference script does not pay for the checker.
_HOMES = {
    "check": "api.checking",
    "load": "runtime.preprocessor",
    "Preprocessor": "runtime.preprocessor",
    "Frame": "runtime.frame",
    "Report": "reports.model",
    "Finding": "reports.model",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
