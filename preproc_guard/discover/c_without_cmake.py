"""What a program is built from, where no CMake target says."""

import re
from collections.abc import Sequence
from pathlib import Path

from preproc_guard.discover.c_sources import C_SUFFIXES, FUNCTION, CSources
from preproc_guard.discover.tree import ProjectTree

_DECLARED = re.compile(r"^\w[^\n;(){}=]*?[ *&](\w+)[ \t]*\([^;{}]*\)\s*;", re.M)
_LIBRARIES = {"opencv2/": "opencv_world", "turbojpeg.h": "turbojpeg", "jpeglib.h": "jpeg"}
_BUILD_FILES = re.compile(r"(GNU)?[Mm]akefile|CMakeLists\.txt|.*\.(mk|pro|sh|cmake)")


def plain_files(sources: CSources, main: Path, callers: Sequence[Path]) -> list[Path]:
    """An engine behind an interface is named after no header, but defines what one of them declares."""
    files = sources.with_headers([main], adds_sources=True)
    if not set(files).isdisjoint(callers):
        return files
    code = "\n".join(sources.code(each) for each in files)
    declared = set(_DECLARED.findall(code)) - set(FUNCTION.findall(code))
    engines = [
        each
        for each in callers
        if each.suffix in C_SUFFIXES and not sources.has_main(each)
        if not declared.isdisjoint(FUNCTION.findall(sources.code(each)))
    ]
    return sources.with_headers([main, *engines], adds_sources=True) if len(engines) == 1 else files


def libraries_of(files: dict[Path, str]) -> list[str]:
    return [name for word, name in _LIBRARIES.items() if any(word in code for code in files.values())]


def depends_on_its_build(tree: ProjectTree, files: dict[Path, str]) -> bool:
    """Built without a macro that its own build may define, it could prepare images otherwise."""
    tested = {
        word
        for code in files.values()
        for line in re.findall(r"^[ \t]*#[ \t]*(?:el)?if(.*)", code, re.M)
        for word in re.findall(r"\b[A-Z]\w+", line)
    }
    folders = {folder for each in files for folder in each.parents}
    for path in tree.files("", ".txt", ".mk", ".pro", ".sh", ".cmake"):
        if path.parent in folders and _BUILD_FILES.fullmatch(path.name):
            lines = re.findall(r"(?<![\w-])-D\w+|DEFINES.*|compile_definitions\s*\([^)]*", tree.text(path))
            if not tested.isdisjoint(re.findall(r"\w+", " ".join(lines).replace("-D", " "))):
                return True
    return False
