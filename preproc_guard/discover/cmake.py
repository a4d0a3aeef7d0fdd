"""Programs of CMake projects that call rknn_api, and how each is built for the PC."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from preproc_guard.discover.parameters import CommandParameter, positionals
from preproc_guard.discover.tree import ProjectTree, located, nearest_first, relative
from preproc_guard.mock.sdk import TOOLCHAIN

# Not `build`, which often holds the board's build.
_BUILD = "build-pc"
_SOURCES = (".c", ".cc", ".cpp", ".cxx")
_COMMAND = re.compile(r"^[ \t]*(\w+)[ \t]*\(([^)]*)\)", re.M)
_MAIN = re.compile(rb"\bint\s+main\s*\(")
_CALLS_RKNN = re.compile(rb"rknn_(init|run)\s*\(")
_PICTURES = re.compile(rb"opencv|stb_image|image_utils|jpeglib|turbojpeg|im2d|RgaApi", re.I)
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

    @property
    def strings(self) -> list[str]:
        return re.findall(r'"([^"\s%]+\.\w+)"', self.code)

    @property
    def parameters(self) -> list[CommandParameter]:
        code = self.main_code
        named = re.findall(r"(\w+)\s*[=(]\s*(?:\([^()]*\)\s*)?argv\[(\d+)\]", code)
        names = {int(index): name for name, index in reversed(named)}
        test = re.search(r"argc\s*(!=|<=|<)\s*(\d+)", code)
        count = int(test[2]) - (test[1] != "<=") if test else max(names, default=0)
        usage = re.search(
            r'"([^"\n]*(?:%s|\./\S+) +[<\[\w][^"\n]*?)(?:\\n)?"', code[test.end() :] if test else ""
        )
        return positionals(count, names, usage[1] if usage else "")

    def working_folder(self, tree: ProjectTree) -> Path:
        """The one from which it finds its labels."""
        paths = [each for each in self.strings if not each.endswith((".h", ".hpp"))]
        return max(
            tree.up_from(self.project), key=lambda cwd: sum(bool(located(each, cwd)) for each in paths)
        )

    def steps(self, cwd: Path) -> tuple[tuple[str, ...], ...]:
        # CMake looks for a relative toolchain file in the build folder.
        return (
            ("preproc-guard", "mock-sdk", f"{_BUILD}/sdk"),
            ("cmake", "-S", relative(self.project, cwd), "-B", _BUILD, "--toolchain", f"sdk/{TOOLCHAIN}"),
            ("cmake", "--build", _BUILD, "--target", self.target),
        )

    def executable(self, cwd: Path) -> str:
        path = relative(cwd / _BUILD / self.place / self.target, cwd)
        return path if "/" in path else f"./{path}"


def lists_with_programs(tree: ProjectTree) -> list[Path]:
    lists = [each for each in tree.files(".txt") if each.name == "CMakeLists.txt"]
    return [each for each in lists if b"add_executable" in tree.content(each).lower()]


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
        if any(b"rknn_" in each and _CALLS_RKNN.search(each) for each in contents) and any(
            map(_PICTURES.search, contents)
        ):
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
    seen = set()
    for each in dict.fromkeys([project / file.name, file]):
        for command, text in _COMMAND.findall(re.sub(r"#.*", "", tree.text(each))):
            name, *rest = [_expanded(word.strip('"'), variables) for word in text.split()] or [""]
            if command.lower() == "project":
                variables["PROJECT_NAME"] = variables["CMAKE_PROJECT_NAME"] = name
            elif command.lower() == "set":
                variables[name] = ";".join(rest)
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
                    own = [path for path in sources if path.parent in (main.parent, folder / "include")]
                    code = b"\n".join(map(tree.content, [main, *own])).decode(errors="replace")
                    main_code = _COMMENT.sub(lambda found: found[1] or "", tree.text(main))
                    yield CmakeProgram(project, name, output or place, main, main_code, code)


def _expanded(word: str, variables: dict[str, str]) -> str:
    # A variable that is appended to itself doubles each time, so a list is cut at what a command line holds.
    return re.sub(r"\$\{(\w+)\}", lambda found: variables.get(found[1], found[0]), word)[: 1 << 16]
