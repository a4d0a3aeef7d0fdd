"""The manual's commands run as written, its links and codes exist, and it stays short."""

import fnmatch
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from docs.generate import generated
from preproc_guard.cli.main import app
from preproc_guard.findings.catalogue import catalogue
from preproc_guard.spec.fields import FAMILIES
from tests import ROOT

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*/*.md")]
MOST_WORDS = 15_000
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)


def run_commands(page, folder):
    """Each command's output. Installing is left to test_install.py."""
    environment = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    outputs = []
    for line in "".join(blocks(page, "sh")).splitlines():
        if line.startswith("cd "):
            folder /= line[3:]
        elif not line.startswith(("pip install", "uv tool install")):
            done = subprocess.run(
                line, shell=True, cwd=folder, env=environment, capture_output=True, text=True
            )
            wanted = re.search(r"# exits with (\d)", line)
            assert done.returncode == (int(wanted[1]) if wanted else 0), (line, done.stdout, done.stderr)
            outputs.append(done.stdout)
    return outputs


@pytest.fixture
def clone(tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    return tmp_path


def test_the_readmes_commands_run_and_give_the_finding_that_it_shows(clone):
    scan, check, fix = run_commands("README.md", clone)
    (proposed,) = re.findall(r"preproc-guard check .*", scan)
    assert shlex.split(proposed) == shlex.split(blocks("README.md", "sh")[2], comments=True)
    assert set(blocks("README.md", "text")[0].splitlines()) <= set(check.splitlines())
    assert blocks("README.md", "diff")[0] in fix


@pytest.mark.parametrize("page", ["README", "docs/symptoms"])
def test_the_chinese_page_shows_the_same_commands_and_codes(page):
    english, chinese = f"{page}.md", f"{page}.zh-CN.md"
    for language in ("sh", "text", "diff"):
        assert blocks(chinese, language) == blocks(english, language)
    assert codes(chinese) == codes(english)


def codes(page):
    return re.findall(rf"`((?:{'|'.join(FAMILIES)})\.[a-z*-]+)`", (ROOT / page).read_text())


@each_page
def test_every_code_exists(page):
    files = {"model.onnx", "model.rknn"}
    assert [code for code in set(codes(page)) - files if not fnmatch.filter(catalogue(), code)] == []


@each_page
def test_every_command_and_flag_exists(page):
    """Most commands need the reader's own files, and so cannot be run here."""
    for line in re.findall(r"(?m)(?:^|\| )preproc-guard (.*)", "".join(blocks(page, "sh"))):
        command, words = typer.main.get_command(app), shlex.split(line, comments=True)
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        flags = {name for parameter in command.params for name in parameter.opts}
        assert {word for word in words if re.match(r"--?[a-z]", word)} <= flags, line


def test_the_manual_is_short():
    reference = generated()
    written = [page for page in PAGES if page not in reference and ".zh-CN" not in page.name]
    assert sum(len(page.read_text().split()) for page in written) < MOST_WORDS


def test_the_reference_lists_every_variable_that_the_manual_names():
    def variables(page):
        return set(re.findall(r"PREPROC_GUARD_\w+", page.read_text()))

    assert set().union(*map(variables, PAGES)) == variables(ROOT / "docs" / "environment.md")


@pytest.mark.extras
def test_the_walk_through_works_as_written(clone):
    page = "examples/walkthrough/README.md"
    _, first_check, _, _, second_check, init, *_ = run_commands(page, clone)
    listed = re.findall(r"^\| `([a-z.-]+)` \|", (ROOT / page).read_text(), re.MULTILINE)
    assert re.findall(r"^error\[(.+?)\]", first_check, re.MULTILINE) == listed
    assert blocks(page, "text")[0].strip() in init
    assert re.search(r"^match: 1 warning$", second_check, re.MULTILINE)


def test_the_pytest_example_fails_on_the_faulty_script(clone, monkeypatch):
    monkeypatch.chdir(clone / "examples" / "rknnlite_script")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    example = {}
    exec(blocks("docs/scan.md", "python")[0], example)
    with pytest.raises(AssertionError, match="channel-order"):
        example["test_deployment_prepares_images_as_training_did"]()


@each_page
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


def test_the_readme_lists_every_page():
    for page in ROOT.glob("docs/*.md"):
        readme = "README.zh-CN.md" if ".zh-CN" in page.name else "README.md"
        assert f"(docs/{page.name})" in (ROOT / readme).read_text()


def test_every_help_ends_with_an_example():
    commands = [typer.main.get_command(app)]
    for command in commands:
        commands += getattr(command, "commands", {}).values()
        assert (command.epilog or "").splitlines()[-1:] != [], command.name
        assert "preproc-guard " in command.epilog.splitlines()[-1], command.name
