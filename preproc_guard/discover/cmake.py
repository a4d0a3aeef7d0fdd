"""Programs that call rknn_api, and how CMake builds each for the PC.

If none is ready to check, any other `main` that leads to an inference is offered too. The SDK's own project
builds that from the sources that its headers are named after.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from preproc_guard.discover.c_obstacles import (
    READS_PICTURES,
    absent_packages,
    describe_headers,
    describe_library,
    describe_source,
    frames_without_stand_in,
    other_source,
)
from preproc_guard.discover.c_programs import parameters_in
from preproc_guard.discover.c_sources import C_SUFFIXES, RUNS_A_MODEL, CSources, inferring_function
from preproc_guard.discover.c_without_cmake import depends_on_its_build, libraries_of, plain_files
from preproc_guard.discover.cmake_targets import BUILD_FOLDER, LISTS, CmakeProject, CmakeTarget
from preproc_guard.discover.parameters import CommandParameter
from preproc_guard.discover.tree import IMAGE_SUFFIXES, ProjectTree, located, nearest_first, relative
from preproc_guard.discover.usage import usage_of_program
from preproc_guard.mock.building import RUNTIME
from preproc_guard.mock.sdk import PLAIN_PROJECT, TOOLCHAIN

# Not `build`, which often holds the board's build.
_BUILD = "build-pc"
_OUTPUT = "out"
_CALLS_RKNN = re.compile(r"\brknn_(init|run)\s*\(")
_PICTURES = re.compile(rb"opencv|stb_image|image_utils|jpeglib|turbojpeg|im2d|RgaApi", re.I)
# These define the readers, whether the program calls them or not.
_READERS = ("image_utils", "turbojpeg")


@dataclass(frozen=True)
class CmakeProgram:
    project: Path
    """The folder of the top CMakeLists.txt, or else the one that holds all its files."""
    target: str
    path: str
    """Of the program, from the build folder."""
    main: Path
    files: dict[Path, str]
    """The code of its sources and its own headers."""
    absent_headers: Sequence[str]
    required: Sequence[str] = ()
    """The packages that CMake must find."""
    settings: Sequence[str] = ()
    runtime_variables: Sequence[str] = ()
    conditions: int = 0
    include_folders: Sequence[Path] | None = None
    """Only for one that the SDK's own project builds."""

    @property
    def main_code(self) -> str:
        return self.files[self.main]

    @cached_property
    def code(self) -> str:
        return "\n".join(code for path, code in self.files.items() if path.stem not in _READERS)

    @property
    def infers(self) -> bool:
        return bool(RUNS_A_MODEL.search(self.code))

    @property
    def merit(self) -> tuple[int, ...]:
        """Higher is likelier to be what is deployed, to be built, and to take one image."""
        lists_a_folder = re.search(r"opendir|directory_iterator|\bglob\b", self.main_code)
        reads = [bool(READS_PICTURES.search(each)) for each in (self.main_code, self.code)]
        is_plain = not other_source(self.main_code)
        return self.include_folders is None, is_plain, *reads, not lists_a_folder, -self.conditions

    @property
    def strings(self) -> list[str]:
        return re.findall(r'"([^"\s%]+\.\w+)"', self.code)

    @property
    def reason(self) -> str:
        if self.include_folders is None:
            return f"starts {self.target}, whose CMake project calls rknn_api"
        return (
            "calls rknn_api. No CMake target that can be built here holds it, so it may not be what is "
            "deployed. It is built from the sources that its headers are named after"
        )

    @cached_property
    def obstacles(self) -> list[str]:
        source = frames_without_stand_in(self.main_code, self.code)
        packages = absent_packages(list(dict.fromkeys(self.required)))
        return [
            *([describe_source(source, inferring_function(self.files))] if source else []),
            *(f"needs the CMake package {each}, which was not found" for each in packages),
            *describe_headers(self.absent_headers),
        ]

    def usage(self, tree: ProjectTree) -> list[list[str]]:
        return usage_of_program(tree, Path(self.path).name, self.main)

    def parameters(self, tree: ProjectTree) -> list[CommandParameter]:
        found = parameters_in(self.main_code, self.usage(tree), self.code)
        if tree.files(*IMAGE_SUFFIXES):
            return found
        # The harness lists probes in a folder that is missing.
        return [replace(each, choices=("images",)) if each.purpose == "folder" else each for each in found]

    def working_folder(self, tree: ProjectTree) -> Path:
        """The one from which it finds its labels. A folder of sources serves where it expects `build`."""
        paths = {each for each in self.strings if not each.endswith((".h", ".hpp"))}
        inner = [each for each in self.main.parents if each.parent == self.project]
        inner += (each.parent for each in self.files if each.parent.parent == self.project)
        return max(
            [*tree.up_from(self.project), *inner[:1]],
            key=lambda cwd: sum(bool(located(each, cwd)) for each in paths),
        )

    def steps(self, cwd: Path) -> tuple[tuple[str, ...], ...]:
        build, source = relative(self._build(cwd), cwd), relative(self.project, cwd)
        settings = [*self.settings]
        settings += (f"-D{each}={self._build(cwd)}/sdk/lib/{RUNTIME}" for each in self.runtime_variables)
        if self.include_folders is not None:
            source = f"{build}/sdk/{PLAIN_PROJECT}"
            sources = [each for each in self.files if each.suffix in C_SUFFIXES]
            for name, paths in (("SOURCES", sources), ("FOLDERS", self.include_folders)):
                listed = ";".join(relative(each, self._build(cwd).parent) for each in paths)
                settings += [f"-D{name}={listed}"] * bool(listed)
        return (
            ("preproc-guard", "mock-sdk", f"{build}/sdk"),
            # CMake looks for a relative toolchain file in the build folder.
            ("cmake", "-S", source, "-B", build, "--toolchain", f"sdk/{TOOLCHAIN}", *settings),
            ("cmake", "--build", build, "--target", self.target),
        )

    def executable(self, cwd: Path) -> str:
        return relative(self._build(cwd) / self.path, cwd)

    def _build(self, cwd: Path) -> Path:
        """Never among the sources, which a project may glob."""
        return (self.project if cwd.parent == self.project else cwd) / _BUILD


def lists_with_programs(tree: ProjectTree) -> list[Path]:
    return [each for each in _lists(tree) if b"add_executable" in tree.content(each).lower()]


def unbuilt_callers(tree: ProjectTree) -> Iterator[str]:
    """Sentences for a project in which no program was found."""
    sources, files = CSources(tree), tree.files(*C_SUFFIXES)
    for path in (each for each in files if _calls_rknn(tree, each)):
        neighbours = "".join(sources.code(each) for each in files if each.parent == path.parent)
        function = inferring_function({path: sources.code(path)})
        yield f"{tree.shown(path)} {describe_library(neighbours, function)}."


def find_cmake_programs(tree: ProjectTree) -> list[CmakeProgram]:
    callers = [each for each in tree.files(*C_SUFFIXES, ".h", ".hpp") if _calls_rknn(tree, each)]
    if not callers:
        return []
    sources = CSources(tree)
    programs = [
        program
        for project in _projects(tree)
        if any(not project.folders.isdisjoint(each.parents) for each in callers)
        for target in project.targets.values()
        if target.is_program and (program := _of_target(tree, sources, project, target))
    ]
    if all(each.obstacles or not each.infers for each in programs):
        held = {each.main for each in programs if each.infers and not any(absent_packages(each.required))}
        mains = (each for each in tree.files(*C_SUFFIXES) if each not in held and sources.has_main(each))
        plain = [each for main in mains if (each := _plain(tree, sources, main, callers))]
        programs += (each for each in plain if not (programs and each.obstacles))
    programs = [each for each in programs if any(_PICTURES.search(tree.content(it)) for it in each.files)]
    # One that loads its inference as a plugin, or whose sources are not all known, shows no call.
    return [each for each in programs if each.infers] or programs


def _lists(tree: ProjectTree) -> list[Path]:
    return [each for each in tree.files(".txt") if each.name == LISTS]


def _calls_rknn(tree: ProjectTree, path: Path) -> bool:
    content = tree.content(path)
    is_api = path.name.startswith("rknn_api")
    return b"rknn_" in content and not is_api and bool(_CALLS_RKNN.search(content.decode(errors="replace")))


def _projects(tree: ProjectTree) -> list[CmakeProject]:
    projects: list[CmakeProject] = []
    for file in sorted(_lists(tree), key=lambda each: len(each.parts)):
        above = [each for each in projects if each.top in file.parents]
        if any(file.parent in each.folders for each in projects):
            continue
        if re.search(rb"(?im)^\s*project\s*\(", tree.content(file)) or not above:
            projects.append(CmakeProject(tree, file.parent))
        else:
            above[-1].add_folder(file.parent)
    return projects


def _of_target(
    tree: ProjectTree, sources: CSources, project: CmakeProject, target: CmakeTarget
) -> CmakeProgram | None:
    main = next(filter(sources.has_main, target.sources), None)
    listed = project.sources_of(target)
    if main is None:  # It is listed in a way that was not followed.
        below = [each for each in tree.files(*C_SUFFIXES) if target.folder in each.parents]
        main = next(filter(sources.has_main, nearest_first(below, target.folder / LISTS)), None)
    if main is None:
        return None
    files = sources.with_headers([main, *(each for each in listed if each != main)])
    if not any(RUNS_A_MODEL.search(sources.code(each)) for each in files):
        files = sources.with_headers(files, adds_sources=True)
    # A header that the project names is one that it generates or downloads.
    absent = [each for each in sources.absent_headers([main, *listed]) if Path(each).name not in project.text]
    is_inside = target.place.startswith(BUILD_FOLDER) and not re.search(r"\$|\.\.", target.place)
    place = target.place.replace(BUILD_FOLDER, ".") if is_inside else _OUTPUT
    return CmakeProgram(
        project.top,
        target.name,
        f"{place}/{target.file_name}",
        main,
        {each: sources.code(each) for each in files},
        absent,
        project.required,
        [f"-DMOCK_SDK_OUTPUT={_OUTPUT}"] * (not is_inside),
        project.runtime_variables,
        target.conditions,
    )


def _plain(tree: ProjectTree, sources: CSources, main: Path, callers: Sequence[Path]) -> CmakeProgram | None:
    files = {each: sources.code(each) for each in plain_files(sources, main, callers)}
    if not any(map(RUNS_A_MODEL.search, files.values())) or depends_on_its_build(tree, files):
        return None
    top = next(each for each in main.parents if all(each in path.parents for path in files))
    libraries = libraries_of(files)
    return CmakeProgram(
        top,
        "app",
        "app",
        main,
        files,
        sources.absent_headers([each for each in files if each.suffix in C_SUFFIXES]),
        settings=[f"-DLIBRARIES={';'.join(libraries)}"] * bool(libraries),
        include_folders=sources.include_folders(list(files)),
    )
