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
"""A model has been called in training mode since the last batch."""


def install(importer: Importer) -> None:
    if job.settings.get("is_training_side") and job.settings["image"]:
        importer.after_import("torch.utils.data.dataloader", _patch)
        importer.after_import("torch", _stay_on_the_cpu)


def _patch(module: Any) -> None:
    replace_method(module.DataLoader, "__iter__", _iterate)
    replace_method(module._BaseDataLoaderIter, "_next_index", _few)


def _few(real: Any, iterator: Any) -> Any:
    indices = real(iterator)
    return indices[:_BATCH] if isinstance(indices, list) else indices


def _iterate(real: Any, loader: Any) -> Iterator[Any]:
    global current_pass, has_trained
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
        yield batch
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
