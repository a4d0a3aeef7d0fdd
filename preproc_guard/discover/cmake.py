"""Programs of CMake projects that call rknn_api, and how each is built for the PC."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from preproc_guard.discover.c_programs import READS_PICTURES
from preproc_guard.discover.tree import ProjectTree, located, nearest_first, relative
from preproc_guard.mock.building import RUNTIME
from preproc_guard.mock.sdk import TOOLCHAIN

# Not `build`, which often holds the board's build.
_BUILD = "build-pc"
_SOURCES = (".c", ".cc", ".cpp", ".cxx")
_COMMAND = re.compile(r"^[ \t]*(\w+)[ \t]*\(([^)]*)\)", re.M)
_MAIN = re.compile(rb"\bint\s+main\s*\(")
_CALLS_RKNN = re.compile(rb"rknn_(init|run)\s*\(")
_PICTURES = re.compile(rb"opencv|stb_image|image_utils|jpeglib|turbojpeg|im2d|RgaApi", re.I)
_OTHER_SYSTEMS = {"WIN32", "MSVC", "APPLE", "ANDROID"}
_COMMENT = re.compile(r'("(?:\\.|[^"\\\n])*")|//[^\n]*|/\*.*?\*/', re.S)


@dataclass(frozen=True)
class CmakeProgram:
    project: Path
    """The folder of the top CMakeLists.txt."""
    target: str
    place: str
    """The folder that it is built into: absolute, or from the build folder."""
    main: Path
    main_code: str
    code: str
    """Of all its sources."""
    required: tuple[str, ...]
    """The packages that CMake must find."""
    runtime_variables: tuple[str, ...]
    """Settings for the path of librknnrt, which the project may test before it links."""
    conditions: int
    """How many `if`s lie around its target."""

    @property
    def merit(self) -> tuple[int, ...]:
        """Higher is likelier to be built, and to take one image."""
        lists_a_folder = re.search(r"opendir|directory_iterator|\bglob\b", self.main_code)
        return bool(READS_PICTURES.search(self.main_code)), not lists_a_folder, -self.conditions

    @property
    def strings(self) -> list[str]:
        return re.findall(r'"([^"\s%]+\.\w+)"', self.code)

    def working_folder(self, tree: ProjectTree) -> Path:
        """The one from which it finds its labels."""
        paths = [each for each in self.strings if not each.endswith((".h", ".hpp"))]
        return max(
            tree.up_from(self.project), key=lambda cwd: sum(bool(located(each, cwd)) for each in paths)
        )

    def steps(self, cwd: Path) -> tuple[tuple[str, ...], ...]:
        # CMake looks for a relative toolchain file in the build folder.
        configure = (
            "cmake",
            "-S",
            relative(self.project, cwd),
            "-B",
            _BUILD,
            "--toolchain",
            f"sdk/{TOOLCHAIN}",
        )
        return (
            ("preproc-guard", "mock-sdk", f"{_BUILD}/sdk"),
            (*configure, *(f"-D{each}={cwd / _BUILD}/sdk/lib/{RUNTIME}" for each in self.runtime_variables)),
            ("cmake", "--build", _BUILD, "--target", self.target),
        )

    def executable(self, cwd: Path) -> str:
        path = relative(cwd / _BUILD / self.place / self.target, cwd)
        return path if "/" in path else f"./{path}"


def lists_with_programs(tree: ProjectTree) -> list[Path]:
    lists = [each for each in tree.files(".txt") if each.name == "CMakeLists.txt"]
    return [each for each in lists if b"add_executable" in tree.content(each).lower()]


def callers_of_rknn(tree: ProjectTree) -> Iterator[Path]:
    return (each for each in tree.files(*_SOURCES) if _calls_rknn(tree.content(each)))


def _calls_rknn(content: bytes) -> bool:
    return b"rknn_" in content and bool(_CALLS_RKNN.search(content))


def find_cmake_programs(tree: ProjectTree) -> Iterator[CmakeProgram]:
    lists = {each.parent: each for each in tree.files(".txt") if each.name == "CMakeLists.txt"}
    below: dict[Path, list[Path]] = {folder: [] for folder in lists}
    for path in tree.files(*_SOURCES, ".h", ".hpp") if lists else ():
        for folder in below.keys() & path.parents:
            below[folder].append(path)
    for file in lists_with_programs(tree):
        folder = file.parent
        above = [each for each in tree.up_from(folder) if each in lists]
        tops = [each for each in above if re.search(rb"(?im)^\s*project\s*\(", tree.content(lists[each]))]
        project = next(iter(tops), folder)
        contents = [tree.content(each) for each in below[project]]
        if any(map(_calls_rknn, contents)) and any(map(_PICTURES.search, contents)):
            yield from _programs(tree, file, project, below[folder])


def _programs(tree: ProjectTree, file: Path, project: Path, sources: list[Path]) -> Iterator[CmakeProgram]:
    """Conditions are not evaluated, and a variable keeps its latest value."""
    folder = file.parent
    place = relative(folder, project)
    variables = {
        **dict.fromkeys(("CMAKE_SOURCE_DIR", "PROJECT_SOURCE_DIR"), str(project)),
        **dict.fromkeys(("CMAKE_CURRENT_SOURCE_DIR", "CMAKE_CURRENT_LIST_DIR"), str(folder)),
        **dict.fromkeys(("CMAKE_BINARY_DIR", "PROJECT_BINARY_DIR"), "."),
        "CMAKE_CURRENT_BINARY_DIR": place,
    }
    seen, required, runtimes, conditions = set(), list[str](), list[str](), list[str]()
    for each in dict.fromkeys([project / file.name, file]):
        for command, text in _COMMAND.findall(re.sub(r"#.*", "", tree.text(each))):
            name, *rest = [_expanded(word.strip('"'), variables) for word in text.split()] or [""]
            if command.lower() in ("elseif", "else", "endif"):
                conditions = conditions[:-1]
            if command.lower() in ("if", "elseif", "else"):
                conditions.append("" if command.lower() == "else" else name)
            elif not _OTHER_SYSTEMS.isdisjoint(conditions):
                continue
            elif command.lower() == "find_package" and "REQUIRED" in rest and not conditions:
                required.append(name)
            elif command.lower() == "project":
                variables["PROJECT_NAME"] = variables["CMAKE_PROJECT_NAME"] = name
            elif command.lower() == "set":
                variables[name] = ";".join(rest)
                runtimes += [name] * (
                    "FILEPATH" in rest and bool(re.search("rknn.*lib|lib.*rknn", name, re.I))
                )
            elif command.lower() == "add_executable" and each == file and "$" not in name:
                listed = [located(part, folder) for word in rest for part in word.split(";")]
                # Sources that are globbed are not listed.
                candidates = [*filter(None, listed), *nearest_first(sources, file)]
                main = next((path for path in candidates if _MAIN.search(tree.content(path))), None)
                output = variables.get("CMAKE_RUNTIME_OUTPUT_DIRECTORY") or variables.get(
                    "EXECUTABLE_OUTPUT_PATH"
                )
                if main and name not in seen:
                    seen.add(name)
                    beside = [path for path in sources if path.parent in (main.parent, folder / "include")]
                    own = [
                        path
                        for path in dict.fromkeys([*filter(None, listed), *beside])
                        if not _MAIN.search(tree.content(path))
                    ]
                    code = b"\n".join(map(tree.content, [main, *own])).decode(errors="replace")
                    main_code = _COMMENT.sub(lambda found: found[1] or "", tree.text(main))
                    needs = tuple(required), tuple(runtimes), len(conditions)
                    yield CmakeProgram(project, name, output or place, main, main_code, code, *needs)


def _expanded(word: str, variables: dict[str, str]) -> str:
    # A variable that is appended to itself doubles each time, so a list is cut at what a command line holds.
    return re.sub(r"\$\{(\w+)\}", lambda found: variables.get(found[1], found[0]), word)[: 1 << 16]
