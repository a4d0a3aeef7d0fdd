"""`detector.detect` is right for spec.yaml if it is given RGB."""

import preproc_guard
from tests import script_helpers

SWAPPED = ["channel-order.swapped"]
IMPORTS = "import sys, cv2, numpy as np\nfrom detector import detect\n"


def write(source, name="s.py"):
    return script_helpers.write(source, name, IMPORTS)


def script(source, arguments=""):
    return f"{script_helpers.PYTHON} {write(source)} {arguments}"


def check(**sides):
    return preproc_guard.check("spec.yaml", mean_values=[0] * 3, std_values=[255] * 3, **sides)


def errors(**sides):
    report = check(**sides)
    found = [each.code for each in report.findings if each.severity == "error"]
    assert report.verdict == ("mismatch" if found else "match")
    return found
