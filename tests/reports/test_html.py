"""The page, as headless Chromium shows it."""

import base64
import io
import json
import random
import re
from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from preproc_guard.api.arguments import Arguments
from preproc_guard.api.diagnose import diagnose
from preproc_guard.api.opening import open_sides
from preproc_guard.cli.main import app
from preproc_guard.reports.html.rendering import check_page
from preproc_guard.reports.model import Report
from tests.browser import CHROMIUM, Browser
from tests.impact_helpers import colour_classifier
from tests.pipelines import MEAN, STD, as_deploy, as_train, pillow_resize, read, stretch

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed.")

MARKUP = "\"'></title></style></pre><script>document.title=1</script><img src=x onerror=alert(1)>{{7*7}}&lt;"
CONTRAST = """(() => {
  const canvas = new OffscreenCanvas(1, 1).getContext("2d", {willReadFrequently: true});
  const luminance = colours => {
    for (const colour of colours) { canvas.fillStyle = colour; canvas.fillRect(0, 0, 1, 1); }
    const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map(v => ((v / 255 + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = at => at ? [...behind(at.parentElement), getComputedStyle(at).backgroundColor] : [];
  const ink = getComputedStyle(each)[each.ownerSVGElement ? "fill" : "color"];
  return [luminance(behind(each)), luminance([ink])];
})()"""


def smooth(image):
    return pillow_resize(image, 96, 64)


def swapped(image):
    return stretch(image)[:, :, ::-1]


def diagnosed(train, deploy, **options):
    with open_sides(Arguments(train=train, deploy=deploy, **options)) as request:
        return diagnose(replace(request, wants_previews=True)).report(request.settings)


def against_smooth(steps, **options):
    constants = {"mean_values": MEAN.tolist(), "std_values": STD.tolist()}
    return diagnosed(as_train(smooth), as_deploy(steps), **constants, **options)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    browser = Browser(tmp_path_factory.mktemp("profile"))
    yield browser
    browser.close()


@pytest.fixture
def show(browser, tmp_path):
    def show(page, **screen):
        file = tmp_path / "report.html"
        file.write_text(check_page(page) if isinstance(page, Report) else page, encoding="utf-8")
        browser.open(file, **screen)
        return browser

    return show


@pytest.fixture(scope="module")
def mismatch(photo_paths):
    return against_smooth(swapped, images=photo_paths[:4])


def assert_sound(page):
    """Nothing is fetched or refused, every picture decodes, and nothing is wider than the window."""
    urls = [each["request"]["url"] for each in page.events("Network.requestWillBeSent")]
    assert [url for url in urls if not url.startswith("data:")] == [page.evaluate("document.URL")]
    assert page.events("Log.entryAdded") == []
    assert all(page.each("img", "each.naturalWidth > 0 && each.alt != ''"))
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert all(page.each("a", "document.querySelector(each.getAttribute('href')) != null"))
    assert not re.search(r"\bNone\b(?!:)|\bnan\b", page.evaluate("document.body.innerText"))


def pictures(page, selector):
    sources = page.each(selector, "each.src")
    return [np.array(Image.open(io.BytesIO(base64.b64decode(each.partition(",")[2])))) for each in sources]


def curves(page, selector):
    """Each line's points, in the units of the labels on its x axis, with heights from 0 to 1."""
    ticks = page.each(f"{selector} text[dy='15']", "[parseFloat(each.getAttribute('x')), +each.textContent]")
    units = np.poly1d(np.polyfit(*np.transpose(ticks), 1))
    for points in page.each(f"{selector} polyline", "[...each.points].map(at => [at.x, at.y])"):
        x, y = np.transpose(points)
        yield units(x), (y[0] - y) / (y[0] - y).max()


def test_the_verdict_and_fixes_come_first(show, mismatch):
    page = show(mismatch)
    assert page.each("h1") == ["Mismatch 2 errors"]
    sections = ["findings", "specs", "previews", "red-image", "kernels", "sad", "statistics"]
    assert page.each("section[id]", "each.id") == sections
    assert page.each(".finding pre") == [finding.fix for finding in mismatch.findings]
    assert page.each(".finding pre", "each.getBoundingClientRect().bottom < innerHeight") == [True, True]
    assert page.each("#red-image figcaption") == ["Training: channel 0", "Deployment: channel 2"]


def test_the_rows_that_differ_lead_to_their_findings(show, mismatch):
    page = show(mismatch)
    target = "document.querySelector(each.hash + ' code').innerText"
    links = page.each("#specs a", f"[each.closest('tr').cells[0].innerText, {target}]")
    assert links == [["color", "channel-order.swapped"], ["interpolation", "interpolation.antialias"]]
    page = show(mismatch.model_copy(update={"findings": ()}))
    assert page.each("#specs .differs th") == ["color", "interpolation"]


def test_the_pictures_are_what_each_side_makes_of_the_worst_photo(show, mismatch, photo_paths):
    def error(path):
        return cv2.absdiff(smooth(read(path)), swapped(read(path)))

    worst = max(photo_paths[:4], key=lambda path: error(path).mean())
    page = show(mismatch)
    train, deploy, heat = pictures(page, ".preview:first-of-type figure > img")
    assert worst.stem in page.each(".preview h3")[0]
    assert np.array_equal(train, smooth(read(worst)))
    assert np.array_equal(deploy, swapped(read(worst)))
    assert np.corrcoef(heat.sum(axis=2).ravel(), error(worst).max(axis=2).ravel())[0, 1] > 0.9
    red_histograms = curves(page, ".preview:first-of-type .histogram:first-child")
    for (levels, heights), picture in zip(red_histograms, (train, deploy), strict=True):
        assert np.average(levels, weights=heights**2) == pytest.approx(picture[:, :, 0].mean(), abs=1.5)


def test_the_kernels_have_their_libraries_widths(show, mismatch):
    page = show(mismatch)
    source_width = int(re.search(r"at (\d+)x", page.each("#kernels dd")[0])[1])
    # A triangle's area is its width at half height. Pillow stretches it as it shrinks, and OpenCV does not.
    areas = [np.diff(x) @ (y[1:] + y[:-1]) / 2 for x, y in curves(page, "#kernels")]
    assert areas == pytest.approx([source_width / 96, 1], rel=0.15)


@pytest.mark.parametrize(
    ("screen", "is_dark"),
    [({}, False), ({"scheme": "dark", "width": 320}, True), ({"scheme": "dark", "media": "print"}, False)],
    ids=["desk", "dark phone", "print"],
)
def test_it_is_readable(show, mismatch, screen, is_dark):
    warning = mismatch.findings[0].model_copy(update={"severity": "warning"})
    page = show(mismatch.model_copy(update={"findings": (warning, *mismatch.findings[1:])}), **screen)
    assert_sound(page)
    texts = "h1 strong, h2, h3, p, pre, li, dt, dd, th, td, text, .tag, .quiet, .where"
    grounds, inks = np.transpose(page.each(texts, CONTRAST))
    assert np.maximum(grounds / inks, inks / grounds).min() >= 4.5
    assert ((grounds < inks) == is_dark).all()


def with_every_text(report, text):
    def fill(value, key=None):
        if isinstance(value, dict):
            return {name: fill(each, name) for name, each in value.items()}
        if isinstance(value, tuple):
            return tuple(map(fill, value))
        return text if isinstance(value, str) and key not in ("verdict", "severity", "code") else value

    previews = tuple(each.model_dump() for each in report.previews)
    return Report.model_validate(fill({**report.model_dump(), "previews": previews}))


def test_users_text_stays_text(show, mismatch):
    count = "document.querySelectorAll('*').length"
    elements = show(with_every_text(mismatch, "plain")).evaluate(count)
    page = show(with_every_text(mismatch, f"{MARKUP}\u202e\x1b[2J \u7167\u7247 {'W' * 200}"), width=360)
    assert_sound(page)
    assert page.evaluate(count) == elements
    for selector in ("header code", ".where", ".finding pre", ".preview h3", ".member th", "li"):
        assert page.each(selector)[0].startswith(f"{MARKUP}\\u202e\\x1b[2J \u7167\u7247")


def test_the_policy_stops_what_escaping_would_miss(show, mismatch, tmp_path):
    Image.new("RGB", (4, 4)).save(tmp_path / "beside.png")
    added = (
        "<script>document.title = 'ran'</script><img id=added src=beside.png><style>h1{display:none}</style>"
    )
    page = show(check_page(mismatch).replace("<main>", f"<main>{added}"))
    assert page.evaluate("document.title") == "Mismatch \xb7 preproc-guard check"
    assert page.each("#added", "each.naturalWidth") == [0]
    assert page.each("h1", "each.checkVisibility()") == [True]


def test_a_match_leads_with_its_limits_and_marks_assumed_constants(show):
    page = show(diagnosed(as_train(smooth), as_deploy(smooth)))
    assert_sound(page)
    assert page.each("h1") == ["Match no findings, assuming that the NPU applies the right mean and std"]
    assert page.each("h2")[:3] == ["Checked", "Not checked", "Next steps"]
    assert page.each("#specs .tag") == ["assumed"]


def test_a_random_side(show):
    draws = random.Random(0)
    page = show(against_smooth(lambda image: np.roll(smooth(image), draws.randrange(90), axis=1)))
    assert_sound(page)
    assert page.each("h1 strong, h2")[:2] == ["Inconclusive", "Undecided"]
    assert page.each("#specs, #kernels") == []


def test_shapes_that_differ(show):
    page = show(against_smooth(lambda image: stretch(image, size=(48, 80))[:, :, :1]))
    assert_sound(page)
    assert [each.shape for each in pictures(page, ".preview img")] == [(64, 96, 3), (80, 48)]
    assert "shapes differ" in page.each("#sad")[0]


def test_a_grey_model(show):
    def grey(flag):
        return lambda path: stretch(cv2.imread(path, cv2.IMREAD_GRAYSCALE), flag)[None, :, :, None]

    page = show(diagnosed(grey(cv2.INTER_AREA), grey(cv2.INTER_NEAREST)))
    assert_sound(page)
    assert page.each(".histogram figcaption") == ["Channel 0"]
    assert page.each("#red-image figcaption") == ["Training: grey", "Deployment: grey"]


def test_a_report_of_findings_alone(show, mismatch):
    page = show(Report(verdict="mismatch", findings=mismatch.findings))
    assert_sound(page)
    assert page.each("h2") == ["Findings and fixes"]


IMPACT_SIDES = """
import itertools
import cv2

calls = itertools.count()

def bgr(path):
    return cv2.resize(cv2.imread(path), (60, 60))[None]

def rgb(path):
    return bgr(path)[..., ::-1]

def train(path):
    return (rgb(path) / 255).astype("float32").transpose(0, 3, 1, 2)

def random(path):
    return rgb(path) + next(calls) % 7 * 20
"""


@pytest.fixture
def impact(tmp_path, monkeypatch, show):
    """Three red photos and a green one, for a model whose class is the strongest colour."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "sides.py").write_text(IMPACT_SIDES)
    colour_classifier(tmp_path / "<i>.onnx")
    for index, colour in enumerate(("red", "red", "red", "green")):
        Image.new("RGB", (80, 70), colour).save(f"{index}.png")
    (tmp_path / "labels.txt").write_text("0.png 0\n1.png 0\n2.png 0\n3.png 1\n")

    def impact(deploy, *flags):
        sides = f"--train sides.py:train --deploy sides.py:{deploy} --std-values 255 --images ."
        words = f"impact {sides} --onnx <i>.onnx --no-simulator --json --html i.html"
        result = CliRunner().invoke(app, [*words.split(), *flags])
        page = show((tmp_path / "i.html").read_text(encoding="utf-8"), width=360)
        assert_sound(page)
        assert page.each("h1 strong") == [json.loads(result.stdout)["verdict"].capitalize()]
        return page

    return impact


@pytest.mark.extras
@pytest.mark.parametrize(
    ("flags", "title"),
    [((), "Answers that change, in percent"), (("--labels", "labels.txt"), "Points of accuracy lost")],
)
def test_impact_shows_what_a_swap_costs(impact, flags, title):
    page = impact("bgr", *flags)
    assert page.each("h2")[:2] == ["Findings and fixes", "What each cause costs"]
    assert page.each(".chart figcaption") == [title]
    assert page.each(".chart span") == ["only channel-order.swapped", "75.0", "deployed", "75.0"]
    assert page.each(".costs .total td")[0].startswith("25.0%")
    assert "<i>.onnx" in page.each("header")[0]
    assert len(page.each(".preview")) == 3


@pytest.mark.extras
def test_impact_without_a_table(impact):
    page = impact("random")
    assert page.each("h1 strong, #costs") == ["Inconclusive"]
