"""Files that say how a model was trained, in the forms that `--train` takes."""

import json
import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from preproc_guard.discover.imports import ImportGraph, PythonProgram
from preproc_guard.discover.modules import parse_module
from preproc_guard.discover.obstacles import import_obstacles
from preproc_guard.discover.transforms import evaluation_transforms
from preproc_guard.discover.tree import ProjectTree, words_of
from preproc_guard.errors import SpecError
from preproc_guard.spec.loading import load_spec

SPEC = "a preproc-guard spec"
# The most exact statement of training comes first.
_KINDS = (
    SPEC,
    _ULTRALYTICS := "ultralytics' metadata",
    _PADDLE := "Paddle's export",
    _PROCESSOR := "a Hugging Face processor",
    _WEIGHTS := "ultralytics' weights",
    _TRANSFORM := "an evaluation transform",
    _OPENMMLAB := "an OpenMMLab config",
    _NOTEBOOK := "a notebook's evaluation transform",
    _SCRIPT := "a training script",
)
# By name: the kind, and what such a file holds.
_CONFIGS = {
    "metadata.yaml": (_ULTRALYTICS, rb"imgsz"),
    "infer_cfg.yml": (_PADDLE, rb"Preprocess"),
    "inference.yml": (_PADDLE, rb"Pre[Pp]rocess"),
    "deploy.yaml": (_PADDLE, rb"Deploy:"),
    "preprocessor_config.json": (_PROCESSOR, rb"size|image_mean"),
}
_SPEC_KEYS = (b"version", b"size", b"color", b"resize", b"fit", b"normalize", b"units")
# Each takes 10 ms to parse. A copy of a framework holds thousands, and the shallowest are the project's own.
_MOST_PARSED = 60
# The pickle holds no weights, and names the model's class at its start.
_PICKLE_START = 1 << 16
_STARTS_TRAINING = {".backward", "DataLoader", ".DataLoader", "ImageFolder", ".ImageFolder", ".parse_args"}
_READS_IMAGES = {".imread", "Image.open"}
_MAY_GIVE_RGB = re.compile(
    rb"(?i)rgb|cvtColor|:\s*-1|2,\s*1,\s*0|\bflip\(|Image\.open|(?<!cv2)\.imread|cv2\.split"
)


@dataclass(frozen=True)
class FoundRecipe:
    path: Path
    kind: str
    name: str | None = None
    """What follows the colon."""
    script: PythonProgram | None = None
    obstacles: tuple[str, ...] = ()
    is_given_bgr: bool = False

    @property
    def is_for_a_classifier(self) -> bool:
        """Detectors are seldom evaluated through torchvision's transforms."""
        return self.kind in (_TRANSFORM, _NOTEBOOK)

    @property
    def rank(self) -> int:
        return _KINDS.index(self.kind)


def find_recipes(graph: ImportGraph) -> list[FoundRecipe]:
    tree = graph.tree
    weights = [FoundRecipe(each, _WEIGHTS) for each in tree.files(".pt") if _is_ultralytics(each)]
    return [*_configs(tree), *weights, *_in_python(graph), *_in_notebooks(tree)]


def _configs(tree: ProjectTree) -> Iterator[FoundRecipe]:
    for path in tree.files(".yaml", ".yml", ".json"):
        # A folder of JSON is usually a data set's labels, so only a telling name is opened.
        if path.suffix == ".json" and not re.search("preproc|spec", path.name):
            continue
        content = tree.content(path)
        if path.name in _CONFIGS and re.search(_CONFIGS[path.name][1], content):
            yield FoundRecipe(path, _CONFIGS[path.name][0])
        elif all(key in content for key in _SPEC_KEYS):
            yield _spec(path)


def _spec(path: Path) -> FoundRecipe:
    try:
        load_spec(path)
    except SpecError:
        return FoundRecipe(path, SPEC, obstacles=("is not a valid spec",))
    return FoundRecipe(path, SPEC)


def _is_ultralytics(path: Path) -> bool:
    """The pickle is searched as bytes, and never loaded."""
    # A damaged archive fails in many ways, and each means no.
    with suppress(Exception):
        if path.is_file():
            with zipfile.ZipFile(path) as archive:
                name = next(each for each in archive.namelist() if each.endswith("/data.pkl"))
                return b"ultralytics.nn" in archive.open(name).read(_PICKLE_START)
    return False


def _in_python(graph: ImportGraph) -> Iterator[FoundRecipe]:
    tree = graph.tree

    def is_training(path: Path) -> bool:
        return words_of(path.stem)[:1] == ["train"] and b"torch" in tree.content(path)

    marks = (b"Compose(", b"test_pipeline")
    paths = [
        each for each in tree.files(".py") if any(m in tree.content(each) for m in marks) or is_training(each)
    ]
    # What a copy of ultralytics holds is for its classifiers, whatever this project's model is.
    paths = [each for each in paths if not tree.is_in_ultralytics(each)]
    paths.sort(key=lambda path: len(path.parts))
    for module in filter(None, map(graph.module, paths[:_MOST_PARSED])):
        if (
            "test_pipeline" in module.on_import
            and b"type" in tree.content(module.path)
            and not module.calls_to("Compose")
        ):
            yield FoundRecipe(module.path, _OPENMMLAB)
            continue
        names = evaluation_transforms(module)
        if not names and not is_training(module.path):
            continue
        program = graph.program(module)
        # A transform beside the inference is deployment's own, and would be compared with itself.
        if ".inference" in program.reached and not program.uses("backward"):
            continue
        obstacles = import_obstacles(program)
        if module.on_import & _STARTS_TRAINING or module.on_import & _READS_IMAGES:
            obstacles.append("reads its data set or its arguments as it is imported")
        for name in names[:1]:
            is_given_bgr = "albumentations" in program.packages and _reads_only_bgr(graph, module.path)
            yield FoundRecipe(module.path, _TRANSFORM, name, None, tuple(obstacles), is_given_bgr)
        if program.uses("backward") and program.uses("DataLoader"):
            yield FoundRecipe(module.path, _SCRIPT, script=program)


def _reads_only_bgr(graph: ImportGraph, path: Path) -> bool:
    """albumentations asks for RGB, but many data sets hand it what OpenCV read."""
    users = (graph.program(it) for each in graph.with_importers([path]) if (it := graph.module(each)))
    files = {it.path for each in users if ".inference" not in each.reached for it in each.modules}
    code = b"".join(map(graph.tree.content, files))
    return b"cv2.imread" in code and not _MAY_GIVE_RGB.search(code)


def _in_notebooks(tree: ProjectTree) -> Iterator[FoundRecipe]:
    paths = [each for each in tree.files(".ipynb") if b"Compose(" in tree.content(each)]
    for path in paths[:_MOST_PARSED]:
        names = []
        with suppress(ValueError, LookupError, TypeError, RecursionError):
            for cell in json.loads(tree.content(path))["cells"]:
                code = re.sub(r"(?m)^[%!].*", "", "".join(cell["source"]))
                if cell["cell_type"] == "code" and (module := parse_module(path, code.encode())):
                    names += evaluation_transforms(module)
        yield from (FoundRecipe(path, _NOTEBOOK, name) for name in names[-1:])
