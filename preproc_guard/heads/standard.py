"""The outputs of the usual exports, for where no file gives them."""

from collections.abc import Callable, Sequence

from preproc_guard.heads.grid import CellGrid
from preproc_guard.heads.tensors import OutputTensor
from preproc_guard.spec.outputs import HeadName

STRIDES = (8, 16, 32)
COCO_CLASSES = 80
DETECTOR_SIDE = 320
"""Detectors that most users run are this large, and classifiers smaller."""
_Shapes = list[tuple[int, ...]]


def _levels(grid: CellGrid, *channels: int) -> _Shapes:
    return [(count, *grid.shape(level)) for level in range(len(grid.strides)) for count in channels]


def _prototypes(grid: CellGrid) -> tuple[int, ...]:
    return 32, grid.size[1] // 4, grid.size[0] // 4


# With the usual number of classes. The suffixed YOLOv8 heads are as Rockchip exports them.
_EXPORTS: dict[HeadName, tuple[int, Callable[[CellGrid, int], _Shapes]]] = {
    "yolov8": (COCO_CLASSES, lambda grid, n: [(4 + n, grid.starts[-1])]),
    "yolov8-nine": (COCO_CLASSES, lambda grid, n: _levels(grid, 64, n, 1)),
    "yolov8-six": (COCO_CLASSES, lambda grid, n: _levels(grid, 64, n)),
    "yolov5": (COCO_CLASSES, lambda grid, n: _levels(grid, 3 * (5 + n))),
    "yolov5-single": (COCO_CLASSES, lambda grid, n: [(3 * grid.starts[-1], 5 + n)]),
    "yolox": (COCO_CLASSES, lambda grid, n: _levels(grid, 5 + n)),
    "yolox-single": (COCO_CLASSES, lambda grid, n: [(grid.starts[-1], 5 + n)]),
    "yolov10": (COCO_CLASSES, lambda grid, n: [(300, 6)]),
    "yolov8-pose": (1, lambda grid, n: [*_levels(grid, 64 + n), (17, 3, grid.starts[-1])]),
    "yolov8-obb": (15, lambda grid, n: [*_levels(grid, 64 + n), (1, grid.starts[-1])]),
    "yolov8-seg": (COCO_CLASSES, lambda grid, n: [*_levels(grid, 64, n, 1, 32), _prototypes(grid)]),
    "yolov5-seg": (COCO_CLASSES, lambda grid, n: [*_levels(grid, 3 * (5 + n), 96), _prototypes(grid)]),
    "retinaface": (1, lambda grid, n: [(2 * grid.starts[-1], width) for width in (4, 2, 10)]),
    "classifier": (1000, lambda grid, n: [(n,)]),
}
HEAD_NAMES = tuple(_EXPORTS)


def standard_outputs(
    name: HeadName, size: tuple[int, int], classes: int | None = None, strides: Sequence[int] = ()
) -> list[OutputTensor]:
    usual, shapes = _EXPORTS[name]
    grid = CellGrid(size, tuple(strides) or STRIDES)
    return [OutputTensor(f"output{at}", (1, *each)) for at, each in enumerate(shapes(grid, classes or usual))]
