"""PyTorch's DataLoader, cut short: no workers, small batches, and one training step before the evaluation."""

from __future__ import annotations

import itertools
from typing import Any, Iterator

from . import job, readers
from .patching import Importer, replace_method

# Batch normalisation cannot train on fewer.
_BATCH = 2
_passes = itertools.count()
current_pass = 0
has_trained = False
"""The last call of a model, or any in the current batch, was part of training."""
_in_batch: Any = None
"""The loader whose batch the script is working on."""
_trained_on: list[Any] = []
_has_optimizer = False


def install(importer: Importer) -> None:
    if job.settings.get("is_training_side") and job.settings["image"]:
        importer.after_import("torch.utils.data.dataloader", _patch)
        importer.after_import("torch", _stay_on_the_cpu)
        importer.after_import(
            "torch.optim.optimizer", lambda it: replace_method(it.Optimizer, "__init__", _note_optimizer)
        )


def note_call(is_training: bool) -> None:
    """A frozen backbone or a teacher is in evaluation mode on a training batch too."""
    global has_trained
    if _in_batch is None:
        has_trained = is_training
        return
    is_known = any(each is _in_batch.dataset for each in _trained_on)
    if is_training and not is_known:
        _trained_on.append(_in_batch.dataset)
    is_shuffled = "Random" in type(_in_batch.sampler).__name__
    has_trained |= is_training or (is_shuffled and (is_known or (_has_optimizer and not _trained_on)))


def _note_optimizer(real: Any, /, *args: Any, **kwargs: Any) -> None:
    global _has_optimizer
    _has_optimizer = True
    real(*args, **kwargs)


def _patch(module: Any) -> None:
    replace_method(module.DataLoader, "__iter__", _iterate)
    replace_method(module._BaseDataLoaderIter, "_next_index", _few)


def _few(real: Any, iterator: Any) -> Any:
    indices = real(iterator)
    return indices[:_BATCH] if isinstance(indices, list) else indices


def _iterate(real: Any, loader: Any) -> Iterator[Any]:
    global current_pass, has_trained, _in_batch
    vars(loader).update(
        num_workers=0, persistent_workers=False, prefetch_factor=None, timeout=0, pin_memory=False
    )
    number, batches = next(_passes), real(loader)
    while True:
        current_pass, has_trained = number, False
        readers.is_for_training = number < job.settings.get("training_passes", 0)
        batch = next(batches, batches)
        readers.is_for_training = False
        if batch is batches:
            return
        _in_batch = loader
        try:
            yield batch
        finally:
            _in_batch = None
        if has_trained:
            return


def _stay_on_the_cpu(torch: Any) -> None:
    """For code that takes a GPU for granted, on a machine that has none."""

    def to(real: Any, value: Any, *args: Any, **kwargs: Any) -> Any:
        def own(each: Any) -> Any:
            is_gpu = isinstance(each, (str, torch.device)) and str(each).startswith("cuda")
            return "cpu" if is_gpu and not torch.cuda.is_available() else each

        return real(value, *map(own, args), **{name: own(each) for name, each in kwargs.items()})

    for kind in (torch.Tensor, torch.nn.Module):
        replace_method(kind, "to", to)
        replace_method(
            kind, "cuda", lambda real, value, *_, **__: real(value) if torch.cuda.is_available() else value
        )
