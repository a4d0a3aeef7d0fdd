"""Whatever a side does, and however the check ends, the user's folder and photos stay as they were."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import pytest

import preproc_guard
from preproc_guard.probes.photos import Photo
from preproc_guard.sides.resolve import Hints, open_side
from preproc_guard.sides.running import FunctionHosts, paths_to_guard
from preproc_guard.sides.script.conversion import recorded_conversion
from preproc_guard.worker import scratch
from tests.script_helpers import PYTHON, make_project, noted, probe, run, write

DEEDS = """
import pathlib, shutil, sqlite3, subprocess

def spoil():
    here = os.environ["PROJECT"]
    cv2.imwrite("images/a.png", np.zeros((4, 4), np.uint8))
    cv2.imwrite("data/7.png", np.zeros((4, 4), np.uint8))
    open("large.pt", "ab").write(b"more")
    assert open("large.pt", "rb").read()[-4:] == b"more"
    pathlib.Path(here, "list.txt").write_text("by its full path")
    assert open("list.txt").read() == "by its full path"
    open("linked/label.txt", "w").write("through the user's own link")
    open("../beside.txt", "a").write("beside the project")
    os.truncate("data/1.png", 0)
    os.replace("data/2.png", "data/3.png")
    sqlite3.connect("data/4.png").close()
    os.makedirs(here + "/out/deep")
    assert os.system("rm -f m.rknn data/5.png; echo more >> data/6.png; mv data/1?.png out") == 0
    subprocess.run(["sh", "-c", f"echo new > '{here}/notes.txt'"], check=True)
    os.chdir("data")
    os.remove("8.png")
    os.chdir("..")
    shutil.rmtree("data")
    shutil.rmtree(os.environ["PHOTOS"])
"""


def content(folder):
    return {
        path: path.readlink() if path.is_symlink() else path.is_file() and path.read_bytes()
        for path in folder.rglob("*")
        if "notes" not in path.parts and not path.match("scene-*")
    }


@pytest.fixture
def project(tmp_path, monkeypatch, photo_paths):
    """With a data set and a checkpoint, which the mirror only links to."""
    project = make_project(tmp_path, monkeypatch)
    for folder in ("data", "../photos", "../elsewhere"):
        Path(folder).mkdir()
    for index in range(400):
        Path(f"data/{index}.png").write_text("a sample")
    Path("large.pt").write_bytes(bytes(9 << 20))
    Path("../elsewhere/label.txt").write_text("a label")
    Path("../beside.txt").write_text("a note")
    Path("linked").symlink_to(tmp_path / "elsewhere")
    shutil.copy(photo_paths[0], "../photos")
    monkeypatch.setenv("PROJECT", str(project))
    monkeypatch.setenv("PHOTOS", str(tmp_path / "photos"))
    return project


@pytest.fixture(params=["as the system allows", "with the mirror alone"])
def _either_way(request, monkeypatch):
    if request.param == "with the mirror alone":
        monkeypatch.setattr(scratch, "_can_shield", lambda *_: False)


@pytest.mark.usefixtures("_either_way")
@pytest.mark.parametrize("form", ["function", "script", "conversion"])
def test_python_code_changes_nothing(project, form):
    endings = {
        "function": "spoil()\ndef f(path):\n    x = prepare(cv2.imread(path)); open(path, 'w'); return x\n",
        "script": "spoil()\nload().inference([prepare(cv2.imread('x.jpg'))])\n",
        "conversion": "spoil()\nfrom rknn.api import RKNN\nRKNN().build(False)\n",
    }
    write(DEEDS + endings[form])
    before, photos = content(project.parent), [Photo(next(Path("../photos").iterdir()))]
    with closing(FunctionHosts([*paths_to_guard(photos), os.environ["PHOTOS"]])) as hosts:
        if form == "conversion":
            with recorded_conversion(f"{PYTHON} s.py", guarded=hosts.guarded) as conversion:
                assert conversion.quantized is False
        else:
            named = "s.py:f" if form == "function" else f"{PYTHON} s.py"
            with closing(open_side(named, "deploy", hints=Hints(hosts=hosts))) as side:
                assert side.answer(photos[0]).array.shape == (1, 32, 48, 3)
    assert content(project.parent) == before


@pytest.mark.usefixtures("_either_way")
@pytest.mark.parametrize("form", ["function", "script"])
def test_files_far_from_the_project_are_changed_only_as_the_code_sees_them(
    project, form, tmp_path_factory, monkeypatch
):
    far = tmp_path_factory.mktemp("far")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path_factory.mktemp("temporary")))
    for name in ("results.csv", "app.log", "state.json", "last.png", "out/1.jpg", "inbox/2.jpg", "near.txt"):
        (far / name).parent.mkdir(exist_ok=True)
        (far / name).write_text("the user's")
    (far / "a.db").touch(), (far / "b.db").touch()
    deeds = f"""
import pathlib, shutil, sqlite3
far = pathlib.Path({str(far)!r})
os.rename(far / "results.csv", far / "results.old"), open(far / "results.old", "a").write("!")
open(far / "results.csv", "w").write("new")
open(far / "app.log", "a").write("!")
(far / "state.tmp").write_text("new"), os.replace(far / "state.tmp", far / "state.json")
if (far / "out").exists():
    shutil.rmtree(far / "out")
os.makedirs(far / "out"), (far / "out/2.jpg").touch()
(far / "inbox/2.jpg").unlink(missing_ok=True)
assert not os.listdir(far / "inbox") and open(far / "results.old").read().endswith("!")
for table in (sqlite3.connect(f"file:{{far}}/a.db?mode=rw", uri=True), sqlite3.dbapi2.connect(far / "b.db")):
    table.execute("create table if not exists seen (name)"), table.commit()
os.chdir(far), open("near.txt", "w").write("new")
assert [open(each).read() for each in ("near.txt", far / "results.csv", far / "state.json")] == ["new"] * 3
assert open(far / "app.log").read().startswith("the user's!") and os.listdir(far / "out") == ["2.jpg"]
def f(path):
    image = cv2.imread(path)
    assert cv2.imwrite(str(far / "last.png"), image)
    return prepare(image)
"""
    write(deeds + "load().inference([f('x.jpg')])" * (form == "script"))
    before = content(far)
    with closing(open_side("s.py:f" if form == "function" else f"{PYTHON} s.py", "deploy")) as side:
        assert [side.answer(probe()).array.shape for _ in range(2)] == [(1, 32, 48, 3)] * 2
    assert content(far) == before
    assert form == "function" or any("went to a copy" in each.text for each in side.info.not_checked)


@pytest.mark.usefixtures("_either_way")
def test_a_program_changes_nothing(project):
    deeds = "rm -rf images data/*; echo x >> large.pt; echo x > list.txt; echo x > ../beside.txt; touch new"
    before = content(project.parent)
    with closing(open_side(f"sh -c '{deeds}; cp {{image}} {{output}}'", "deploy")) as side:
        assert side.answer(probe()).array.shape == (1, 59, 101, 3)
    assert content(project.parent) == before


def test_where_linux_allows_it_even_a_shell_script_cannot_reach_a_linked_file(project):
    Path("clean.sh").write_text('echo x >> large.pt; rm -f data/*; rm "$PROJECT/list.txt"; cp "$1" "$2"')
    before = content(project)
    with closing(open_side("sh clean.sh {image} {output}", "deploy")) as side:
        assert side.answer(probe()).array.shape == (1, 59, 101, 3)
    can_unshare = subprocess.run(["sh", "-c", "unshare -m true || unshare -Urm true"], capture_output=True)
    assert (content(project) == before) == (can_unshare.returncode == 0)


def test_a_data_set_and_a_checkpoint_are_not_copied(project):
    with closing(scratch.Scratch()) as made:
        links = {path.name for path in Path(made.cwd).iterdir() if path.is_symlink()}
    assert links == {"data", "large.pt", "linked"}


def test_a_copied_export_is_still_that_conversion(project):
    _, info = run(write("""
        import shutil
        from rknn.api import RKNN
        rknn = RKNN()
        rknn.config(mean_values=[[1, 2, 3]], target_platform="rk3588")
        rknn.load_onnx("m.onnx"), rknn.build(False), rknn.export_rknn("new.rknn")
        shutil.copy("new.rknn", "m.rknn")
        load("m.rknn").inference([prepare(cv2.imread("x.jpg"))])
    """))  # fmt: skip
    assert (info.npu.mean, Path("m.rknn").read_bytes()) == ((1, 2, 3), b"the user's model")


@pytest.mark.parametrize(
    "deed",
    [
        "open(os.environ['NOTES'] + '/results', 'w')",
        "os.system('touch $NOTES/results')",
        "import socket; socket.socket(type=socket.SOCK_DGRAM).sendto(b'', server)",
    ],
)
def test_results_of_zeros_are_not_acted_on(project, deed):
    with socket.socket(type=socket.SOCK_DGRAM) as server:
        server.bind(("127.0.0.1", 0))
        server.setblocking(False)
        write(f"server = {server.getsockname()}\nload().inference([prepare(cv2.imread('x.jpg'))])\n{deed}")
        with closing(open_side(f"{PYTHON} s.py", "deploy")) as side:
            side.answer(probe())
            assert side.later_calls(probe()) == []
        with pytest.raises(BlockingIOError):
            server.recv(1)
    assert not noted("results").exists()
    assert any("was stopped where it would" in gap.text for gap in side.info.not_checked)


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_a_signal_to_two_checks_at_once_leaves_nothing(project, how, tmp_path_factory):
    write("""
        import time
        cv2.imwrite("images/a.png", cv2.imread("x.jpg"))
        note(f"{os.getpid()}.start"), time.sleep(600)
    """)
    before, temporary = content(project), tmp_path_factory.mktemp("temporary")
    command = [sys.executable, "-m", "preproc_guard", "check", "yolov8", "--deploy", f"{PYTHON} s.py"]
    options = {"env": {**os.environ, "TMPDIR": str(temporary)}}
    options["preexec_fn"] = lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL)
    with subprocess.Popen(command, **options) as one, subprocess.Popen(command, **options) as other:
        while one.poll() is None and len(list(noted("").glob("*.start"))) < 2:
            time.sleep(0.02)
        for check in (one, other):
            check.send_signal(how)
    assert content(project) == before
    if how != signal.SIGKILL:
        assert (one.returncode, other.returncode, list(temporary.iterdir())) == (128 + how, 128 + how, [])


def test_a_live_function_is_lent_a_copy_of_each_photo(project):
    def empties_its_input(path):
        pixels = preproc_guard.load("vit").prepare(path).array
        Path(path).write_bytes(b"")
        return pixels

    before = content(project.parent)
    assert preproc_guard.check("vit", deploy=empties_its_input, images="../photos").verdict == "match"
    assert content(project.parent) == before


def test_a_script_that_moves_its_inputs_away_finds_them_again(project):
    source = """
        import subprocess
        npu = load()
        name, = os.listdir("images")
        os.rename(f"images/{name}", name)
        subprocess.run(["true"])
        npu.inference([prepare(cv2.imread(name))])
    """
    command = f"{PYTHON} {write(source)}"
    with closing(open_side(command, "deploy")) as side:
        assert [side.answer(probe(name)).array.shape for name in ("red", "scene")] == [(1, 32, 48, 3)] * 2
    assert Path("images/a.png").exists()


def test_a_project_under_a_folder_that_cannot_be_listed_is_mirrored(project, monkeypatch):
    real = os.scandir

    def scandir(path):
        if path == str(project.parent):
            raise PermissionError(path)
        return real(path)

    monkeypatch.setattr(os, "scandir", scandir)
    with closing(scratch.Scratch()) as made:
        assert Path(made.cwd, "m.rknn").read_bytes() == Path("m.rknn").read_bytes()
