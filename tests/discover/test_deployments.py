"""Which scripts are found, and the commands that start them."""

import os
from pathlib import Path
from textwrap import dedent

import pytest

from tests.discover.projects import CONVERT, ENGINE, INFER, option, scanned

MAIN = "import cv2\nfrom engine import infer\ninfer('m.rknn', cv2.imread('a.jpg'))\n"
PRESENT = {
    "anchors_v5.txt": "",
    "engine.py": ENGINE,
    "models/m.rknn": "",
    "photos/a.jpg": "",
    "labels.txt": "",
    "clip.mp4": "",
}
PARSER = "import argparse\np = argparse.ArgumentParser()\n"


def scripts(folder, files):
    return [each for each in scanned(folder, files).checks if not each.is_a_method]


def test_a_script_is_found_through_its_imports_and_a_library_is_not_one(tmp_path):
    files = {
        "lib/engine.py": ENGINE,
        "lib/api.py": "from .engine import infer as go\ndef detect(image):\n    return go('m.rknn', image)",
        "main.py": "import cv2\nfrom lib import (\n  api,\n)\n"
        "if __name__ == '__main__':\n api.detect(cv2.imread(0))",
        "idle.py": "import lib.api\nprint('hello')",
    }
    assert [option(each) for each in scripts(tmp_path, files)] == ["python main.py"]


@pytest.mark.parametrize(
    ("code", "arguments"),
    [
        (PARSER + "p.add_argument('-m', '--model_path', required=True)", "--model_path models/m.rknn"),
        (PARSER + "p.add_argument('weights'); p.add_argument('img')", "models/m.rknn photos/a.jpg"),
        (PARSER + "p.add_argument('--input', required=True, help='Folder of images')", "--input photos"),
        (PARSER + "p.add_argument('--model', default='/home/pi/m.rknn')", "--model models/m.rknn"),
        (PARSER + "p.add_argument('--model', default='models/m.rknn'); p.add_argument('--conf')", ""),
        (PARSER + "p.add_argument('--video'); p.add_argument('--image')", "--image photos/a.jpg"),
        (PARSER + "p.add_argument('--soc', required=True, choices=['rk3566', 'rk3588'])", "--soc rk3588"),
        (PARSER + "p.add_argument('--backend', default='onnx', choices=['onnx', 'rknn'])", "--backend rknn"),
        (
            PARSER + "p.add_argument('--det', default='w/m.onnx'); det.endswith('.rknn')",
            "--det models/m.rknn",
        ),
        (PARSER + "p.add_argument('--labels', required=True)", "--labels labels.txt"),
        (
            PARSER + "g = p.add_mutually_exclusive_group(required=True)\n"
            "g.add_argument('--camera', type=int)\ng.add_argument('--image')",
            "--image photos/a.jpg",
        ),
        (
            PARSER + "s = p.add_subparsers()\na = s.add_parser('export')\na.add_argument('onnx')\n"
            "b = s.add_parser('detect')\nb.add_argument('image')",
            "detect photos/a.jpg",
        ),
        (PARSER + "p.add_argument('image_path'); os.listdir(args.image_path)", "photos"),
        (PARSER + "p.add_argument('anchors_path')", "anchors_v5.txt"),
        ("import sys\nmodel = sys.argv[1]\nvideo = sys.argv[2]", "models/m.rknn clip.mp4"),
        ("import sys\nif sys.argv[1]: runs = int(sys.argv[1])", "1"),
        ("import sys\nmodel, image = sys.argv[1:]", "models/m.rknn photos/a.jpg"),
        ("import sys\nmodel = sys.argv[1] if len(sys.argv) > 1 else 'x.rknn'", ""),
        ("import sys\nif len(sys.argv) != 2:\n    sys.exit('Usage: main.py <image file>')", "photos/a.jpg"),
    ],
)
def test_arguments_are_filled_in(tmp_path, code, arguments):
    (check,) = scripts(tmp_path, {**PRESENT, "main.py": f"{code}\n{MAIN}"})
    assert option(check) == f"python main.py {arguments}".strip()
    assert not check.obstacles


def test_a_readme_supplies_what_no_file_does(tmp_path):
    files = {**PRESENT, "main.py": PARSER + "p.add_argument('--flavour', required=True)\n" + MAIN}
    assert scripts(tmp_path, files)[0].obstacles == ("main.py needs a value for --flavour.",)
    readme = "    python main.py --flavour <yours>\n    python3 ./main.py \\\n --flavour='a b'  # so\n"
    assert option(scanned(tmp_path, {"README.md": readme}).checks[0]) == "python main.py --flavour 'a b'"


def test_the_working_folder_is_the_one_where_its_paths_exist(tmp_path):
    result = scanned(tmp_path, {"src/a.py": INFER + "open('data/labels.txt')", "data/labels.txt": ""})
    assert (Path(result.checks[0].cwd), option(result.checks[0])) == (tmp_path, "python src/a.py")


@pytest.mark.parametrize(
    ("line", "start"),
    [("from .engine", "python -m app.main"), ("from app.engine", "env PYTHONPATH=. python app/main.py")],
)
def test_a_script_in_a_package_can_import_it(tmp_path, line, start):
    files = {"app/engine.py": ENGINE, "app/main.py": MAIN.replace("from engine", line), "a.jpg": ""}
    assert option(scanned(tmp_path, files).checks[0]) == start


def test_what_may_not_run_comes_last_and_says_why(tmp_path):
    files = {
        "main.py": "import wiringpi_x\n" + INFER,
        "other.py": "import os\nos.path.exists('gone.json')\nos.path.exists('gone.rknn')\n" + INFER,
        "z.py": "try:\n    import wiringpi_x\nexcept ImportError:\n    pass\n" + INFER,
    }
    assert [each.obstacles for each in scanned(tmp_path, files).checks] == [
        (),
        ("main.py imports wiringpi_x, which this Python lacks.",),
        ("other.py looks for gone.json, which must be present.",),
    ]


def test_a_file_of_routes_is_started_by_the_application_that_imports_it(tmp_path):
    files = {
        "views.py": ENGINE
        + "@app.post('/')\ndef look(data):\n    return infer('m.rknn', cv2.imdecode(data))",
        "main.py": "from views import look\nlogging.FileHandler('logs/log')\napp.add(look)",
    }
    (check,) = scanned(tmp_path, files).checks
    assert (check.deployment, check.obstacles) == ("main.py", ())


@pytest.mark.parametrize(
    ("kind", "end", "start"),
    [
        ("FastAPI", "", "python -m uvicorn web:api"),
        ("Flask", "", "python -m flask --app web:api run"),
        ("Flask", "api.run()", "python web.py"),
    ],
)
def test_a_service_that_does_not_start_itself_gets_its_server(tmp_path, kind, end, start):
    code = f"api = {kind}()\n@api.post('/')\ndef look(data):\n    infer('m.rknn', cv2.imdecode(data))\n"
    assert option(scanned(tmp_path, {"web.py": ENGINE + code + end}).checks[0]) == start


def test_a_module_that_a_setting_names_is_followed(tmp_path):
    code = "import cv2\nengine = importlib.import_module(os.getenv('ENGINE', 'engine'))\n"
    files = {
        "pool.py": "from rknnlite.api import RKNNLite\nnpu = RKNNLite()",
        "engine.py": "def go(npu, image):\n    npu.inference([image])",
        "node.py": f"import pool\n{code}Popen(['no-such-encoder'])\nengine.go(pool.npu, cv2.imread('a.jpg'))",
    }
    (check,) = scanned(tmp_path, files).checks
    assert check.obstacles == ("node.py starts no-such-encoder, which must be installed.",)


def test_ultralytics_counts_only_with_an_rknn_model(tmp_path):
    code = "from ultralytics import YOLO\nYOLO({})('a.jpg')"
    files = {"pc.py": code.format("'best.pt'"), "board.py": code.format("config['model']")}
    assert scanned(tmp_path, files).checks == ()
    (check,) = scanned(tmp_path, {"best_rknn_model/metadata.yaml": "imgsz: [64, 64]"}).checks
    assert check.args[1:] == ("--train", "best_rknn_model/metadata.yaml", "--deploy", "python board.py")


def test_a_default_is_followed_from_the_scripts_own_place(tmp_path):
    code = (
        "ROOT = Path(__file__).resolve().parents[1]\np.add_argument('--model', default=ROOT / 'w/m.onnx')\n"
    )
    files = {"tools/run.py": PARSER + code + "args.model.exists()\n" + INFER}
    assert "looks for ../w/m.onnx" in scanned(tmp_path, files).checks[0].obstacles[0]


def test_a_conversion_is_paired_with_its_own_example(tmp_path):
    files = {"a/run.py": INFER, "a/convert.py": CONVERT, "a/net.onnx": "", "b/run.py": INFER}
    found = {each.deployment: option(each, "--convert") for each in scanned(tmp_path, files).checks}
    assert found == {"a/run.py": "python convert.py net.onnx rk3588", "b/run.py": None}


@pytest.mark.parametrize(
    ("line", "why"),
    [
        ("import paddle_x", "imports paddle_x"),
        ("onnx.load('big.onnx')", "looks for big.onnx"),
        ("onnx.load(sys.argv[1])", "reads a model that is not here"),
        ("DATASET = './dataset.txt'", "calibrates with ./dataset.txt"),
        ("urllib.request.urlretrieve(URL)", "may download"),
    ],
)
def test_a_conversion_that_could_not_run_is_left_out(tmp_path, line, why):
    (check,) = scanned(tmp_path, {"run.py": INFER, "convert.py": f"{line}\n{CONVERT}"}).checks
    assert option(check, "--convert") is None
    assert why in check.reason


def test_nothing_is_run_and_odd_files_do_no_harm(tmp_path):
    os.mkfifo(tmp_path / "pipe.py")
    os.mkfifo(tmp_path / "pipe.onnx")
    (tmp_path / "loop").symlink_to(tmp_path)
    (tmp_path / "dangling.rknn").symlink_to("nowhere")
    sound = dedent("from rknn.api import RKNN\nRKNN().inference([0])")
    files = {
        "run.py": f"open({str(tmp_path / 'ran')!r}, 'w')\na = b\nb = a\n{INFER}",
        "gbk.py": f"# coding: gbk\n# 推理\n{INFER}".encode("gbk"),
        "old.py": "from rknn.api import RKNN\nprint 'x'",
        "sound.py": sound,
        "env/pyvenv.cfg": "",
        "env/demo.py": INFER,
        **dict.fromkeys(["x.onnx", "x.rknn", "x.pt", "x.ipynb"], b"\xff\x00 Compose("),
    }
    result = scanned(tmp_path, files)
    assert [each.deployment for each in result.checks] == ["gbk.py", "run.py"]
    assert result.skipped == ("sound.py infers, but reads no image.", "old.py is not valid for this Python.")
    assert not (tmp_path / "ran").exists()


def test_a_switch_is_given_only_if_the_inference_waits_for_it(tmp_path):
    switches = "".join(f"p.add_argument('--{name}', action='store_true')\n" for name in ("test", "sim"))
    script = f"""{PARSER}{switches}args = p.parse_args()
import cv2
from rknn.api import RKNN
if args.sim:
    print("simulated")
elif args.test:
    RKNN().inference([cv2.imread("a.jpg")])
"""
    assert option(scanned(tmp_path, {"main.py": script}).checks[0]) == "python main.py --test"


def test_a_missing_package_ranks_above_a_missing_file(tmp_path):
    files = {
        "engine.py": ENGINE,
        "a.py": f"open('config.json')\n{MAIN}",
        "b.py": f"import board_gpio\n{MAIN}",
    }
    function = 'engine.py:infer(model="model.rknn", bgr={image})'
    order = ["python b.py", function, "python a.py"]
    assert [option(each) for each in scanned(tmp_path, files).checks] == order


def test_a_left_over_models_name_does_not_decide_the_guess(tmp_path):
    files = {"run_yolov5.py": f"OLD = 'resnet18.rknn'\n{INFER.replace('net.rknn', 'yolov5s.rknn')}"}
    assert scanned(tmp_path, files).checks[0].args[1] == "yolov5@96x64"


def test_a_script_for_the_first_toolkit_is_marked(tmp_path):
    convert = CONVERT.replace("target_platform", "reorder_channel='2 1 0', target_platform")
    (check,) = scanned(tmp_path, {"infer.py": INFER, "convert.py": convert}).checks
    assert "first rknn-toolkit" in check.obstacles[0]


@pytest.mark.parametrize(
    ("line", "obstacle"),
    [
        ("torch.load('net.t7')", "looks for net.t7"),
        ("import settings", "looks for /no-such-board/cameras.json"),
        ("open('/no-such-board/app/anchors_v5.txt'); open('gone/labels.txt')", None),
        ("import serial", None),
        ("use_rknn = False", "sets use_rknn = False"),
        ("import PyQt5", "its window"),
        ("import pyrealsense2", "takes its frames from pyrealsense2"),
        ("node.declare_parameter('anchors_path', '')", "takes anchors_path from its launch file"),
    ],
)
def test_what_stops_a_script_is_named_and_its_function_then_comes_first(tmp_path, line, obstacle):
    settings = "open('/no-such-board/cameras.json')\ntry: open('optional.json')\nfinally: pass"
    files = {**PRESENT, "settings.py": settings, "main.py": f"{line}\n{MAIN}"}
    first, second = scanned(tmp_path, files).checks
    assert (first.is_a_method, first.obstacles) == (bool(obstacle), ())
    assert obstacle is None or obstacle in second.obstacles[-1]


@pytest.mark.parametrize(
    ("line", "obstacle"),
    [
        ("from py_utils.coco_utils import Helper", "rknn_model_zoo's py_utils"),
        ("import tools.draw", "reaches above"),
    ],
)
def test_an_import_that_cannot_work_is_named(tmp_path, line, obstacle):
    files = {**PRESENT, "tools/draw.py": "from ..colors import RED", "main.py": f"{line}\n{MAIN}"}
    method, script = scanned(tmp_path, files).checks
    assert method.is_a_method and obstacle in script.obstacles[0]


def test_of_a_base_and_its_runtimes_the_class_for_rknn_comes_first(tmp_path):
    code = """import abc, cv2
from rknnlite.api import RKNNLite
class Base(abc.ABC):
    @abc.abstractmethod
    def forward(self, x): ...
    def detect(self, frame): return self.forward(cv2.resize(frame, (64, 64)))
class Onnx(Base):
    def forward(self, x): return session.run(None, x)
class Npu(Base):
    def __init__(self): self.npu = RKNNLite(); self.npu.load_rknn("net.rknn")
    def forward(self, x): return self.npu.inference([x])
"""
    named = [
        each.args[each.args.index("--deploy") + 1] for each in scanned(tmp_path, {"net.py": code}).checks
    ]
    assert named[0] == "net.py:Npu().detect"
    assert "net.py:Base().detect" not in named


def test_a_main_that_only_console_scripts_calls_is_started_and_colcons_copies_are_not(tmp_path):
    node = ENGINE + "def main(args=None):\n    infer('m.rknn', cv2.imread('a.jpg'))"
    files = {"src/node.py": node, "install/node.py": node, "install/COLCON_IGNORE": ""}
    assert [option(it) for it in scripts(tmp_path, files)] == ['python -c "from node import main; main()"']


def test_another_binding_is_named_as_the_reason_for_no_check(tmp_path):
    result = scanned(tmp_path, {"npu.py": "import ctypes\nctypes.CDLL('librknnrt.so')"})
    assert result.skipped == ("npu.py may reach RKNN through ctypes, which has no mock.",)


def test_a_script_that_leaves_rknn_to_the_zoo_is_named(tmp_path):
    code = "def main():\n    from py_utils.coco_utils import Helper\n    Helper('m.rknn')\nmain()"
    assert "rknn_model_zoo's py_utils" in scanned(tmp_path, {"main.py": code}).skipped[0]
