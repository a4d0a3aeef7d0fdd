"""Labels as people, pandas and spreadsheets write them."""

from pathlib import Path

import pytest

from preproc_guard.errors import PreprocGuardError
from preproc_guard.impact.label_lists import read_label_list
from preproc_guard.impact.labels import index_classes, read_classes


@pytest.mark.parametrize(
    "text",
    [
        "a.jpg 2\nb c.jpg 10",
        "a.jpg,2.0\nb c.jpg,10.0",
        "a.jpg,2,\nb c.jpg,10,\n,,",
        "a.jpg,2,val\nb c.jpg,10,val",
        "a.jpg 2 val\nb c.jpg 10 val",
        'Labels\n\nfile;class\n"a.jpg";2,0\n"b c.jpg";10,0',
        ",file,label\n0,a.jpg,2\n1,b c.jpg,10",
        "label\tfile\n2\ta.jpg\n10\tb c.jpg",
        "file,width,height,label\na.jpg,640,480,2\nb c.jpg,640,480,10",
    ],
)
def test_the_class_is_found(text):
    assert read_label_list(text, "labels") == {Path("a.jpg"): "2", Path("b c.jpg"): "10"}


@pytest.mark.parametrize(
    "text", ["a.jpg,tench, Tinca tinca", 'a.jpg,"tench, Tinca tinca"', "a.jpg tench, Tinca tinca"]
)
def test_a_name_may_hold_commas_and_spaces(text):
    assert read_label_list(text, "labels") == {Path("a.jpg"): "tench, Tinca tinca"}


def test_several_numbers_are_not_chosen_among():
    with pytest.raises(PreprocGuardError, match="line 1: several columns hold a number"):
        read_label_list("a.jpg,640,480,2", "labels")


@pytest.mark.parametrize("ten", ["1.000000000000000000e+01", "1.0E+01", "\uff11\uff10"])
def test_a_number_however_it_is_written(ten):
    assert read_label_list(f"a.jpg,{ten}", "list") == {Path("a.jpg"): "10"}


def test_a_name_as_macos_stores_it(tmp_path):
    (tmp_path / "list.txt").write_text("M\u00fcller.jpg 3", "utf-8")
    photo = tmp_path / "Mu\u0308ller.jpg"
    assert read_classes(tmp_path / "list.txt", [photo]).by_photo == {photo: "3"}


def test_one_gap_does_not_make_names_of_the_numbers(tmp_path):
    (tmp_path / "list.txt").write_text("a.jpg,2\nb.jpg,10\nc.jpg,NaN")
    with pytest.raises(PreprocGuardError, match="'NaN' is not"):
        index_classes(read_classes(tmp_path / "list.txt", [tmp_path / "a.jpg"]), None, 3)
