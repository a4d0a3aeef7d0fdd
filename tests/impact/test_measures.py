"""Intervals, labels, and what an output is taken for."""

from pathlib import Path

import numpy as np
import pytest

from preproc_guard.arrays import Shape
from preproc_guard.errors import PreprocGuardError
from preproc_guard.impact.intervals import Mean, PairedDrop, Share
from preproc_guard.impact.labels import index_classes, read_classes
from preproc_guard.impact.measures import OutputTotals
from preproc_guard.impact.outputs import ModelOutput, describe_outputs


@pytest.mark.parametrize(("hits", "count"), [(0, 20), (13, 20), (20, 20), (950, 1000)])
def test_shares_have_wilsons_interval(hits, count):
    from scipy.stats import binomtest

    ours = Share(hits, count).estimate()
    assert (ours.low, ours.high) == pytest.approx(
        binomtest(hits, count).proportion_ci(method="wilson"), abs=1e-6
    )


@pytest.mark.parametrize("count", [2, 5, 7, 12, 300])
def test_means_have_students_interval(count):
    from scipy.stats import ttest_1samp

    values, mean = np.random.default_rng(count).normal(size=count), Mean()
    for value in values:
        mean.add(value)
    ours, theirs = mean.estimate(), ttest_1samp(values, 0).confidence_interval()
    assert ours.value == pytest.approx(values.mean())
    assert ours.high - ours.low == pytest.approx(theirs.high - theirs.low, rel=0.002)


def test_the_interval_of_a_drop_covers_the_truth():
    draws = np.random.default_rng(0).multinomial(100, [0.12, 0.04, 0.84], 2000)
    drops = [PairedDrop(int(lost), int(gained), 100).estimate() for lost, gained, _ in draws]
    assert 0.93 < np.mean([drop.low <= 8 <= drop.high for drop in drops]) < 0.975


@pytest.mark.parametrize(
    ("shapes", "task"),
    [
        ([(1, 1000)], "classify"),
        ([(1, 10, 1, 1)], "classify"),
        ([(1, 21, 64, 96), (1, 21, 64, 96)], "segment"),
        ([(1, 64, 96, 21)], "segment"),
        ([(1, 1, 64, 96)], "other"),
        ([(1, 84, 8400)], "other"),
        ([(1, 255, 8, 12), (1, 255, 4, 6)], "other"),
        ([(1, 100, 4), (1, 100)], "other"),
        ([(1, 512, 2, 3)], "other"),
    ],
)
def test_shapes_say_what_an_output_holds(shapes, task):
    examples = {str(index): np.zeros(shape, np.float32) for index, shape in enumerate(shapes)}
    assert {each.task for each in describe_outputs(examples, Shape(64, 96, 3), None, None)} == {task}


def test_an_output_that_is_not_finite_never_agrees():
    totals = OutputTotals(ModelOutput("y", (1, 3), "classify"))
    totals.add(np.float32([[3, 2, 1]]), np.float32([[np.nan, 0, 0]]))
    figures = totals.figures()
    assert (figures.agreement.value, figures.incomparable, figures.cosine) == (0, 1, None)


def from_folders(root, names, count, classes=None):
    for name in names:
        (root / name).mkdir(parents=True, exist_ok=True)
    photos = [root / name / "a.jpg" for name in names]
    labels = index_classes(read_classes(root, photos), classes, count)
    return [labels.by_photo[photo] for photo in photos]


@pytest.mark.extras
def test_a_full_set_of_folders_is_sorted_as_torchvision_does(tmp_path):
    from torchvision.datasets.folder import find_classes

    names = ["zebra", "Ant", "cat 2", "cat 10"]
    assert from_folders(tmp_path, names, 4) == [find_classes(tmp_path)[1][name] for name in names]


def test_folder_names_that_could_mean_two_things_are_refused(tmp_path):
    numbers = [str(number) for number in range(11)]
    with pytest.raises(PreprocGuardError, match="10 comes before 2"):
        from_folders(tmp_path / "numbers", numbers, 11)
    assert from_folders(tmp_path / "numbers", numbers, 11, "numbers")[10] == 10
    assert from_folders(tmp_path / "numbers", numbers, 11, "sorted")[10] == 2
    with pytest.raises(PreprocGuardError, match="--classes FILE"):
        from_folders(tmp_path / "some", ["n02", "n03"], 3)
    (tmp_path / "classes.txt").write_text("n01 tench\nn03 shark, white\nn02 goldfish\n")
    assert from_folders(tmp_path / "some", ["n02", "n03"], 3, str(tmp_path / "classes.txt")) == [2, 1]


def test_lists_as_people_write_them(tmp_path):
    listing = tmp_path / "labels.csv"
    listing.write_bytes('file,class\r\nmy cat.JPEG 2\r\nx\\b.png,0\r\n"y/b.png"\t1\r\n'.encode("utf-16"))
    photos = [Path("val", name) for name in ("my cat.JPEG", "x/b.png", "y/b.png", "unlisted.png")]
    labels = index_classes(read_classes(listing, photos), None, 3)
    assert labels.by_photo == dict(zip(photos, [2, 0, 1], strict=False))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x/a.jpg 3", "classes are 0 to 2"),
        ("x/a.jpg 1\nx/a.jpg 2", "line 2"),
        ("x/a.jpg 1\nnonsense", "line 2"),
        ("a.jpg 1", "fits 2 of the images"),
        ("b.jpg 1", "none of the images"),
    ],
)
def test_bad_lists_name_their_fault(tmp_path, text, message):
    (tmp_path / "labels.txt").write_text(text)
    with pytest.raises(PreprocGuardError, match=message):
        index_classes(read_classes(tmp_path / "labels.txt", [Path("x/a.jpg"), Path("y/a.jpg")]), None, 3)
