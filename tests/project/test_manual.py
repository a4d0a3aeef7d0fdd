"""The manual's commands run as written, and it names every finding and every page."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from preproc_guard.cli.main import app
from tests import ROOT

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*/*.md")]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)


def run_commands(page, folder):
    """Each command's output. Installing is left to test_install.py."""
    environment = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    outputs = []
    for line in "".join(blocks(page, "sh")).splitlines():
        if line.startswith("cd "):
            folder /= line[3:]
        elif not line.startswith("pip install"):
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
    _, check = run_commands("README.md", clone / "examples" / "rknnlite_script")
    assert set(blocks("README.md", "text")[0].splitlines()) <= set(check.splitlines())
    assert blocks("README.zh-CN.md", "sh") == blocks("README.md", "sh")


@pytest.mark.extras
def test_the_walk_through_works_as_written(clone):
    page = "docs/walkthrough.md"
    _, first_check, _, _, second_check, init, *_ = run_commands(page, clone)
    listed = re.findall(r"^\| `([a-z.-]+)` \|", (ROOT / page).read_text(), re.MULTILINE)
    assert re.findall(r"^error\[(.+?)\]", first_check, re.MULTILINE) == listed
    assert blocks(page, "text")[0].strip() in init
    assert re.search(r"^match: 1 warning$", second_check, re.MULTILINE)


def test_the_pytest_example_fails_on_the_faulty_script(clone, monkeypatch):
    monkeypatch.chdir(clone / "examples" / "rknnlite_script")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    example = {}
    exec(blocks("docs/ci.md", "python")[0], example)
    with pytest.raises(AssertionError, match="channel-order"):
        example["test_deployment_prepares_images_as_training_did"]()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in readme] == []


def test_every_help_ends_with_an_example():
    commands = [typer.main.get_command(app)]
    for command in commands:
        commands += getattr(command, "commands", {}).values()
        assert (command.epilog or "").splitlines()[-1:] != [], command.name
        assert "preproc-guard " in command.epilog.splitlines()[-1], command.name
