"""Reading and writing the saved checks."""

import pytest

from preproc_guard.discover.configuration import find_configuration, save_configuration
from preproc_guard.discover.result import ProposedCheck
from preproc_guard.errors import PreprocGuardError
from tests.discover.projects import write

OWN = 'version = 1\n[[checks]]\nargs = ["check", "vit"]\n'
PYPROJECT = '[tool.preproc-guard]\nversion = 1\n[[tool.preproc-guard.checks]]\nargs = ["check", "clip"]\n'


def proposed(folder, word="x"):
    return ProposedCheck(cwd=str(folder), args=("check", word), deployment="", reason=word, is_guess=True)


@pytest.mark.parametrize("word", ['a "b" \\ $c', "推理 😀", "line\nbreak\x7f\x1b", "long " * 60])
def test_what_is_saved_is_read_back(tmp_path, word):
    save_configuration(tmp_path, [proposed(tmp_path / "a b", word)], overwrite=False)
    assert find_configuration(tmp_path).checks == ((tmp_path / "a b", ("check", word)),)


@pytest.mark.parametrize("files", [{"preproc-guard.toml": OWN}, {"pyproject.toml": PYPROJECT}])
def test_saved_checks_are_replaced_only_by_force(tmp_path, files):
    before = find_configuration(write(tmp_path, files))
    with pytest.raises(PreprocGuardError, match="--force"):
        save_configuration(tmp_path, [proposed(tmp_path)], overwrite=False)
    assert find_configuration(tmp_path) == before
    save_configuration(tmp_path, [proposed(tmp_path)], overwrite=True)
    assert find_configuration(tmp_path).checks[0].args == ("check", "x")


def test_it_is_found_above_but_only_within_a_repository(tmp_path):
    write(tmp_path, {"preproc-guard.toml": OWN, "a/pyproject.toml": "[project]"})
    assert find_configuration(tmp_path / "a") is None
    (tmp_path / ".git").mkdir()
    assert find_configuration(tmp_path / "a").checks[0].cwd == tmp_path


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_windows_files_are_read(tmp_path, encoding):
    write(tmp_path, {"preproc-guard.toml": OWN.replace("\n", "\r\n").encode(encoding)})
    assert find_configuration(tmp_path).checks[0].args == ("check", "vit")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("version = ", "not valid TOML"),
        ("version = 2\nnew = 1", "newer preproc-guard"),
        (OWN.replace("version = 1", ""), "needs `version = 1`"),
        ("version = 1", "lists no checks"),
        (OWN + "cdw = 'a'", "check 1: `cdw` is not a key"),
        (OWN + "cwd = 3", "`cwd` must be"),
        (OWN.replace('"vit"', "2"), "list of words"),
        (OWN.replace('"check"', '"fix"'), 'start with "check"'),
    ],
)
def test_a_mistake_is_named(tmp_path, text, message):
    with pytest.raises(PreprocGuardError, match=message):
        find_configuration(write(tmp_path, {"preproc-guard.toml": text}))
