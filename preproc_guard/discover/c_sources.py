"""The files that a C or C++ program is made of, and the headers that it needs from this machine."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from preproc_guard.discover.tree import ProjectTree, located, nearest_first, shared_depth
from preproc_guard.mock.sdk import HEADERS

C_SUFFIXES = (".c", ".cc", ".cpp", ".cxx")
RUNS_A_MODEL = re.compile(r"(?<!int )\brknn_run\s*\(")
FUNCTION = re.compile(r"^(?:\w[^\n;(){}=]*?[ *&])?([\w:]+)[ \t]*\([^;{}]*\)[\s\w]*\{", re.M)
_HEADER_SUFFIXES = (".h", ".hpp", ".hh", ".hxx", ".inl", ".inc", "")
_COMMENT = re.compile(r'("(?:\\.|[^"\\\n])*")|//[^\n]*|/\*.*?\*/', re.S)
_DIRECTIVE = re.compile(r'^[ \t]*#[ \t]*(if\w*|endif|include)[ \t]*[<"]?([^\s>"]*)', re.M)
_MAIN = re.compile(r"\bint\s+main\s*\(")
# The SDK has its own, or they are too large to read and hold none of the program's code.
_NOT_FOLLOWED = re.compile(r"(.*/)?(opencv2?/|Eigen/|boost/|stb_image|rknn_\w*api\.h)")
_GENERATED = re.compile(r"ui_|moc_|.*\.(pb\.h|moc)$")
_PREFIXES = ("usr", "usr/local", "opt/*", "opt/ros/*")
_PACKAGE_PLACES = ("lib/cmake/*", "lib/*/cmake/*", "share/*", "share/*/cmake", "share/cmake*/*")
_HEADER_PLACES = ("include", "include/*/", "include/*/qt?", "include/*/qt?/*/", "lib/gcc/*/*/include")


class CSources:
    """A header is found by the end of its path, so it may be one that the build does not see."""

    def __init__(self, tree: ProjectTree) -> None:
        self._tree, self._code = tree, dict[Path, str]()
        self._named: dict[str, list[Path]] = defaultdict(list)
        self._includes: dict[Path, list[tuple[str, Path | None, bool]]] = {}
        for path in tree.files(*C_SUFFIXES, *_HEADER_SUFFIXES, ".in"):
            self._named[path.name.removesuffix(".in")].append(path)

    def code(self, path: Path) -> str:
        """Without its comments. Lines keep their numbers."""
        if path not in self._code:
            text = self._tree.text(path)
            self._code[path] = _COMMENT.sub(lambda found: found[1] or "\n" * found[0].count("\n"), text)
        return self._code[path]

    def has_main(self, path: Path) -> bool:
        return b"main" in self._tree.content(path) and bool(_MAIN.search(self.code(path)))

    def with_headers(self, sources: Sequence[Path], adds_sources: bool = False) -> list[Path]:
        """With `adds_sources`, each header brings the nearest source of its name."""
        files = list(sources)
        for file in files:
            for path in (path for _, path, _ in self._included(file) if path and path not in files):
                own = self._source_of(path) if adds_sources else None
                files += [path, *[own] * (own not in files)] if own else [path]
        return files

    def include_folders(self, files: Sequence[Path]) -> list[Path]:
        found = (
            path.parents[len(Path(name).parts) - 1]
            for file in files
            for name, path, _ in self._included(file)
            if path and not located(name, file.parent) and ".." not in name
        )
        return list(dict.fromkeys(found))

    def absent_headers(self, sources: Sequence[Path]) -> list[str]:
        """Of those that are included under no condition."""
        files, absent = list(sources), list[str]()
        for file in files:
            for name, path, is_certain in self._included(file):
                if is_certain and path and path not in files:
                    files.append(path)
                elif is_certain and not path and not self._candidates(name) and _is_absent(name):
                    absent.append(name)
        return list(dict.fromkeys(absent))

    def _source_of(self, header: Path) -> Path | None:
        named = [path for suffix in C_SUFFIXES for path in self._named.get(header.stem + suffix, ())]
        nearest = [each for each in nearest_first(named, header) if not self.has_main(each)][:2]
        # Of two that are as near, such as one for each chip, neither is known to be the one.
        is_clear = len({shared_depth(each, header) for each in nearest}) == len(nearest)
        return nearest[0] if nearest and is_clear else None

    def _included(self, file: Path) -> list[tuple[str, Path | None, bool]]:
        if file not in self._includes:
            self._includes[file] = [(n, self._find(n, file), sure) for n, sure in _includes(self.code(file))]
        return self._includes[file]

    def _candidates(self, name: str) -> list[Path]:
        end = "/" + re.sub(r"^(\.\.?/)+", "", name)
        return [p for p in self._named.get(Path(name).name, ()) if str(p).removesuffix(".in").endswith(end)]

    def _find(self, name: str, file: Path) -> Path | None:
        if _NOT_FOLLOWED.match(name) or name in HEADERS or not Path(name).suffix:
            return None
        beside = located(name, file.parent)
        if beside and beside.is_relative_to(self._tree.root):
            return beside
        nearest = max(self._candidates(name), key=lambda each: shared_depth(each, file), default=None)
        # Some library in the project may have a time.h or an error.h of its own.
        return None if nearest and located(name, Path("/usr/include")) else nearest


def inferring_function(files: dict[Path, str]) -> str:
    for path, code in files.items():
        if call := RUNS_A_MODEL.search(code):
            names = FUNCTION.findall(code, 0, call.start())
            if names and names[-1] != "main":
                return f"the code that leads to {names[-1]} in {path.name}"
    return "the code that infers"


def _includes(code: str) -> Iterator[tuple[str, bool]]:
    """With whether it lies under no condition but the file's guard."""
    conditions: list[bool] = []
    for at, (directive, word) in enumerate(_DIRECTIVE.findall(code)):
        if directive == "include" and word:
            yield word, not any(conditions)
        elif directive == "endif":
            del conditions[-1:]
        elif directive != "include":
            conditions.append(at > 0 or directive != "ifndef")


@cache
def _header_folders() -> list[Path]:
    places = (f"{top}/{place}" for top in _PREFIXES for place in (*_HEADER_PLACES, "include/c++/*"))
    return [folder for each in places for folder in Path("/").glob(each)]


def _is_absent(name: str) -> bool:
    """Nothing is, on a machine that has no C library's headers. The build says how to get OpenCV."""
    is_standard = name.islower() and not re.search(r"[./]", name)
    if is_standard or name in HEADERS or name.startswith("opencv2/") or _GENERATED.match(name):
        return False
    return Path("/usr/include/stdio.h").exists() and not any(located(name, it) for it in _header_folders())


def has_package(name: str) -> bool:
    """CMake also looks where its user's variables say."""
    files = (f"{name}Config.cmake", f"{name.lower()}-config.cmake", f"Find{name}.cmake")
    patterns = (f"{top}/{place}/{file}" for top in _PREFIXES for place in _PACKAGE_PLACES for file in files)
    return any(any(Path("/").glob(each)) for each in patterns)
