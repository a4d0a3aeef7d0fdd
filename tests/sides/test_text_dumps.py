"""Text dumps as people, pandas and spreadsheets write them."""

import numpy as np
import pytest

import preproc_guard
from preproc_guard.errors import SideError
from preproc_guard.probes.standard import INDISPENSABLE, standard_probes
from preproc_guard.sides.buffers.text_dumps import read_numbers
from tests.pipelines import as_train, stretch

VALUES = np.random.default_rng(0).integers(-400, 400, (24, 3)) / 4
FORMS = {
    "index,value": lambda rows: [f"{at},{value}" for at, value in enumerate(rows.ravel())],
    "from one": lambda rows: [f"[{at}] = {value}" for at, value in enumerate(rows.ravel(), 1)],
    "a header": lambda rows: [
        "input 0, 1x224x224x3",
        "",
        "R,G,B",
        *(",".join(map(str, row)) for row in rows),
    ],
    "pandas": lambda rows: [",0,1,2", *(",".join(map(str, [at, *row])) for at, row in enumerate(rows))],
    "a series": lambda rows: [",0", *(f"{at},{value}" for at, value in enumerate(rows.ravel()))],
    "decimal commas": lambda rows: [";".join(map(str, row)).replace(".", ",") for row in rows],
    "quoted": lambda rows: [",".join(f'"{value}"' for value in row) for row in rows],
}


@pytest.mark.parametrize("form", FORMS)
def test_only_the_values_are_read(form):
    np.testing.assert_array_equal(read_numbers("\n".join(FORMS[form](VALUES))), VALUES.ravel())


@pytest.mark.parametrize(
    ("suffix", "save", "message"),
    [
        (".txt", lambda file, values: np.savetxt(file, np.c_[values, values], "%d"), "holds 36,864 numbers"),
        (".bin", lambda file, values: np.repeat(values, 2).tofile(file), "not the model's|Pass --dump"),
    ],
)
def test_a_reading_that_does_not_fit_the_model_is_refused(tmp_path, suffix, save, message):
    for probe in list(standard_probes(tmp_path))[: len(INDISPENSABLE)]:
        save(tmp_path / (probe.name + suffix), stretch(probe.pixels()).ravel())
    with pytest.raises(SideError, match=message):
        preproc_guard.check(train=as_train(stretch), deploy=tmp_path)
