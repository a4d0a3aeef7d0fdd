"""From what the user gives to sides that are ready to run. `check` and `impact` both start here."""

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import get_args

from preproc_guard.api.arguments import (
    Arguments,
    FilePath,
    flag_constants,
    merged_settings,
    one_of,
    parse_source_sizes,
)
from preproc_guard.api.diagnose import CheckRequest
from preproc_guard.api.outputs import OutputsRequest
from preproc_guard.arrays import Shape
from preproc_guard.errors import PreprocGuardError
from preproc_guard.heads.tensors import OutputTensor
from preproc_guard.inspection.model_facts import ModelFacts
from preproc_guard.inspection.model_outputs import OutputSources
from preproc_guard.mock.models import as_converted, usual_outputs
from preproc_guard.probes.frames import size_of
from preproc_guard.probes.photos import find_photos
from preproc_guard.probes.probe import SourceSize
from preproc_guard.progress import doing
from preproc_guard.sides.base import DeclaredSide, Role, Side, Takes
from preproc_guard.sides.buffers.side import BufferSide
from preproc_guard.sides.buffers.stated import DumpFlags
from preproc_guard.sides.captures.application import ApplicationSide
from preproc_guard.sides.captures.mock_board import Deployment
from preproc_guard.sides.captures.starting import calls_rknn
from preproc_guard.sides.compiled import RecipeSide
from preproc_guard.sides.resolve import Hints, SideLike, open_side
from preproc_guard.sides.running import FunctionHosts, paths_to_guard
from preproc_guard.sides.script.conversion import recorded_conversion
from preproc_guard.sides.script.side import ScriptSide
from preproc_guard.spec.model import Layout, Spec
from preproc_guard.targets.conversion.onnx_model import OnnxModel
from preproc_guard.targets.rknn.model_file import read_rknn_file
from preproc_guard.targets.rknn.stage import NpuStage

_IDLE_ONNX = "--onnx describes the model's outputs, so it needs --outputs."


@contextmanager
def open_sides(given: Arguments, hosts: FunctionHosts | None = None) -> Iterator[CheckRequest]:
    """The sides can run until the block ends."""
    spec, loaded = given.spec, given.load_spec()
    if given.aipp is not None:
        stated_there = ("rknn", "convert", "mean_values", "std_values", "data_format")
        given.refuse_beside("--aipp, whose file says all that the NPU does", stated_there)
    settings = merged_settings(loaded, given.allow, given.strict, given.tolerance)
    photos = find_photos(given.image_paths)
    sizes = parse_source_sizes(given.source_size)
    flags = flag_constants(given.mean_values, given.std_values)
    file = read_rknn_file(given.rknn) if given.rknn else None
    if given.onnx is not None and not given.outputs and not _may_be_application(given.deploy):
        raise PreprocGuardError(_IDLE_ONNX)
    onnx = None if given.onnx is None else OnnxModel(Path(given.onnx))
    hosts = hosts or FunctionHosts(paths_to_guard(photos))
    hints = Hints(
        given.model, given.input, loaded.rknn.platform if loaded else None, photos=photos, hosts=hosts
    )
    declared = one_of(given.data_format, get_args(Layout), "--data-format")
    dump_flags = DumpFlags(given.dump_dtype, given.dump_size, given.dump_stride, given.dump_image_order)
    stated = {"train": dump_flags.of("train"), "deploy": dump_flags.of("deploy", declared)}
    with ExitStack() as stack:
        stack.callback(hints.hosts.close)
        conversion = None
        if given.convert is not None:
            recording = recorded_conversion(
                given.convert, input_name=given.input, model=given.model, guarded=hosts.guarded
            )
            conversion = stack.enter_context(recording)
        facts = ModelFacts(flags, file, conversion, given.input, loaded)

        def opened(named: SideLike | None, role: Role, takes: Takes | None, python: FilePath | None) -> Side:
            takes = one_of(takes, get_args(Takes), f"--{role}-takes")
            if named is None and python:
                raise PreprocGuardError(f"--{role}-python needs --{role}, the code to run in it.")
            if named is None:
                return _own_side(loaded, spec, role)
            own = replace(
                hints, dumps=stated[role], python=python, may_answer=given.outputs and role == "deploy"
            )
            if role == "deploy":
                own = replace(own, deployment=_deployment(given.sysroot, facts, onnx, sizes))
            doing(f"Loading the {role} side")
            side = open_side(named, role, takes=takes, hints=own)
            if isinstance(side, BufferSide | RecipeSide):
                side.expect(expected_shape(loaded, facts, role))
            return stack.enter_context(closing(side))

        sides = {"spec": opened(None, "train", None, None)} if loaded and given.train is not None else {}
        sides["train"] = opened(given.train, "train", given.train_takes, given.train_python)
        sides["deploy"] = opened(given.deploy, "deploy", given.deploy_takes, given.deploy_python)
        refuse_idle_flags(sides.values(), dump_flags, None if conversion else given.model)
        if not isinstance(sides["deploy"], ApplicationSide):
            if given.sysroot is not None:
                raise PreprocGuardError("--sysroot is for a deployed C or C++ application, and this is none.")
            if onnx and not given.outputs:
                raise PreprocGuardError(_IDLE_ONNX)
        script = sides["deploy"] if isinstance(sides["deploy"], ScriptSide) else None
        outputs = OutputsRequest(script, onnx) if given.outputs else None
        if declared:
            sides["deploy"] = DeclaredSide(sides["deploy"], declared)
        if given.aipp is not None:
            from preproc_guard.sides.aipp import behind_aipp

            sides["deploy"] = behind_aipp(sides["deploy"], given.aipp, loaded, given.input)
        yield CheckRequest(sides, settings, loaded, facts, photos, sizes, outputs=outputs)


def _may_be_application(side: SideLike | None) -> bool:
    """So that a flag that is of no use is refused before its file is read."""
    return isinstance(side, str | PathLike) and calls_rknn(os.fsdecode(side).split())


def _deployment(
    sysroot: FilePath | None, facts: ModelFacts, onnx: OnnxModel | None, sizes: Sequence[SourceSize]
) -> Deployment:
    spec = facts.spec
    stated = spec.outputs if spec else None

    def outputs(shape: Shape) -> list[OutputTensor]:
        run = OutputSources(shape, named_onnx=onnx).outputs().tensors
        return as_converted(run) or usual_outputs(shape, stated)

    return Deployment(
        sysroot=None if sysroot is None else Path(sysroot),
        platform=spec.rknn.platform if spec and "platform" in spec.rknn.model_fields_set else None,
        source_sizes=sizes or ([size_of(spec.source)] if spec and spec.source else []),
        file=facts.file,
        npu=facts.flags or (NpuStage(*spec.npu_constants, "the spec") if spec else None),
        outputs=outputs,
    )


def expected_shape(spec: Spec | None, facts: ModelFacts, role: Role) -> Shape | None:
    """Training follows the spec, and deployment the converted model."""
    wanted = spec.shape if spec else None
    if wanted and (role == "train" or wanted in facts.shapes):
        return wanted
    return next(iter(facts.shapes), wanted)


def refuse_idle_flags(sides: Collection[Side], flags: DumpFlags, model: str | None) -> None:
    if model and not any(side.info.picks_model for side in sides):
        raise PreprocGuardError(
            "--model picks one of the models that a script or an application runs, and no side is one. "
            "A model file is given with --rknn."
        )
    if flags.given and not any(isinstance(side, BufferSide) for side in sides):
        raise PreprocGuardError(f"{flags.given[0]} is for programs and folders of dumps, and no side is one.")


def _own_side(spec: Spec | None, given: object, role: Role) -> Side:
    assert spec
    side = open_side(spec, role)
    if isinstance(given, str | PathLike):
        side.learn(label=str(given))
    return side
