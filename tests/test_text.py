"""Text files as editors, shells and Windows save them."""

import pytest

from preproc_guard.text import decode_text

LISTS = [
    "{}.jpg\n",
    "a.jpg\nphotos/{}_1.jpg 3\nb.jpg\n",
    "{0}/1.jpg,{0}\n{0}/2.jpg,{0}\n",
    "# {}\nversion: 1\n",
]
CHINESE, WESTERN = (
    ["照片", "狗", "a狗", "RGB转换bgr", "均值", "数据集/训练/汽车"],
    ["Müller", "café", "déjà vu", "Über", "niño", "Bär", "Größe"],
)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_unicode_encodings_hold_any_word(encoding):
    texts = [form.format(word) for form in LISTS for word in (*CHINESE, *WESTERN, "20 °C", "plain")]
    assert [decode_text(text.encode(encoding)) for text in texts] == texts


@pytest.mark.parametrize(("encoding", "words"), [("gbk", CHINESE), ("cp1252", WESTERN)])
def test_code_pages_are_told_apart(encoding, words):
    texts = [form.format(word) for form in LISTS for word in words]
    assert [decode_text(text.encode(encoding)) for text in texts] == texts


def test_a_log_that_was_cut_inside_a_character_keeps_its_lines():
    assert decode_text("zp=-14, scale=0.02\r\n输入".encode()[:-1]).startswith("zp=-14, scale=0.02\n")
