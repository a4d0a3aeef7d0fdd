"""What a PC lacks stops a check only if the image depends on it."""

import os
import socket
from pathlib import Path

import numpy as np
import pytest

from preproc_guard.errors import SideError
from tests import script_helpers
from tests.forms.helpers import SWAPPED, check, errors, script, write
from tests.script_helpers import probe, run, stretched

WINDOW = """
from PyQt5.QtCore import QThread, pyqtSignal
from PyQt5.QtGui import *
from PyQt5.QtWidgets import *

class Worker(QThread):
    seen = pyqtSignal(object)
    def run(self):
        frame = cv2.imdecode(np.fromfile(self.path, np.uint8), 1)
        self.seen.emit(frame)
        detect(frame[::-1] if self.flips else frame)

class Window(QMainWindow):
    def __init__(self):
        super().__init__()
        self.setWindowTitle("detector")
        self.label, self.orders = QLabel(), QComboBox()
        self.orders.addItems(["as it is", "flipped"])
        {}
        for slot in (self.start_motor, self.start, self.open_image):
            QPushButton().clicked.connect(slot)
    def start_motor(self):
        os._exit(3)
    def open_image(self):
        self.path, _ = QFileDialog.getOpenFileName(self, "Open", "", "Images (*.png)")
    def start(self):
        assert not hasattr(self, "worker")
        self.worker = Worker()
        self.worker.path, self.worker.flips = self.path, self.orders.currentText() != "as it is"
        self.worker.seen.connect(lambda frame: self.label.setPixmap(QPixmap.fromImage(QImage(frame.data))))
        self.worker.start()

import os
app, window = QApplication(sys.argv), Window()
sys.exit(app.exec_())
"""


def left_out(source):
    """What was not checked, of a script whose model gets the probe as it should."""
    (output,), info = run(write(source))
    assert np.array_equal(output.array[0], stretched(probe())[..., ::-1])
    return " ".join(each.text for each in info.not_checked)


def test_a_boards_packages_its_model_and_its_log_folder_may_be_missing():
    source = """
        import os, periphery
        from paho.mqtt import client
        assert os.path.isfile("models/large.rknn") and os.path.exists("test.mp4")
        open("logs/today/app.log", "a").write("started")
        with periphery.GPIO(3, "out") as led:
            led.write(True)
        client.Client().connect("broker")
        detect(cv2.imread("a.jpg"))
        """
    report = check(deploy=script(source))
    assert [each.code for each in report.findings if each.severity == "error"] == SWAPPED
    assert any("periphery, paho" in each for each in report.not_checked)


@pytest.mark.parametrize(
    "use",
    [
        "lib.enhance(frame)",
        "lib.Filter().run(images=[frame])",
        "frame = frame[..., ::-1] if lib.load('a.yaml').swaps else frame",
        "class Own(lib.Settings): swaps = False\nframe = frame[..., ::-1] if Own().swaps else frame",
        "frame = frame * (lib.gain() + 1)",
        "lib.swap(frame.ctypes.data, frame.size)",
        "import ctypes; lib.swap(frame.ctypes.data_as(ctypes.c_void_p))",
        "frame = frame[..., ::-1] if lib.load('a.yaml')['order'] == 'rgb' else frame",
    ],
)
def test_a_package_that_could_change_the_pixels_is_asked_for(use):
    with pytest.raises(SideError, match="needs lib, which its Python cannot import"):
        check(deploy=script(f"import lib\nframe = cv2.imread('a.jpg')\n{use}\ndetect(frame)"))


@pytest.mark.parametrize(
    "files", ["(f'imgs/{it}' for it in os.listdir('imgs'))", "glob.glob('data/val/*.jpg')"]
)
def test_a_folder_of_images_may_be_missing(files):
    assert (
        errors(deploy=script(f"import glob, os\nfor file in {files}:\n    detect(cv2.imread(file))"))
        == SWAPPED
    )
    assert not Path("imgs").exists() and not Path("data").exists()


def test_frames_that_are_piped_to_an_encoder_go_nowhere(monkeypatch):
    Path("ffmpeg").write_text(f"#!/bin/sh\ntouch {Path.cwd()}/streamed")
    Path("ffmpeg").chmod(0o755)
    monkeypatch.setenv("PATH", str(Path.cwd()), prepend=":")
    source = """
        import subprocess
        encoder = subprocess.Popen(["ffmpeg", "-f", "rawvideo", "-i", "-", "out.flv"], stdin=subprocess.PIPE)
        encoder.stdin.write(bytes(1 << 20))
        detect(cv2.imread("a.jpg"))
        """
    assert errors(deploy=script(source)) == SWAPPED
    assert not Path("streamed").exists()


def test_a_camera_loop_that_idles_without_its_model_is_not_taken_to_wait_for_motion():
    source = """
        import os, threading
        camera = cv2.VideoCapture(0)
        camera.read()
        def work():
            frame = camera.read()[1]
            if os.path.exists("absent.rknn"):
                detect(frame)
        threading.Thread(target=work).start()
        """
    assert errors(deploy=script(source)) == SWAPPED


def test_a_folder_of_videos_that_is_tested_for_may_be_missing():
    source = """
        import os
        assert os.path.isdir("videos")
        name = next(each for each in os.listdir("videos") if each.endswith(".mp4"))
        detect(cv2.VideoCapture(f"videos/{name}").read()[1])
        """
    assert errors(deploy=script(source)) == SWAPPED
    assert not Path("videos").exists()


def test_a_script_that_waits_for_a_missing_package_is_not_waited_for(monkeypatch):
    monkeypatch.setattr("preproc_guard.sides.script.absences._SECONDS_WITHOUT_A_PACKAGE", 1)
    with pytest.raises(SideError, match="No module named 'board_link'"):
        check(deploy=script("import board_link, time\ntime.sleep(1000)"))


def test_a_function_that_infers_does_without_what_a_script_does():
    source = """
        import os, periphery
        if not os.path.exists("models/large.rknn"):
            raise FileNotFoundError
        """
    assert errors(deploy=f"{write(source)}:detect", deploy_takes="bgr") == SWAPPED


def test_a_window_is_mocked_and_only_its_buttons_about_images_are_pressed():
    assert "PyQt5" in left_out(WINDOW.format(""))


def test_a_choice_that_the_mock_window_cannot_know_is_refused():
    with pytest.raises(SideError, match="needs a value from its window"):
        run(write(WINDOW.format("self.orders.setCurrentIndex(1)")))


def test_a_thread_that_serves_a_missing_device_waits_and_a_serial_port_is_silent():
    source = """
        import threading, time, typing
        try:
            import serial
        except ImportError:
            sys.exit("Install pyserial.")
        from images.msg import Box
        class Unused(Box): pass
        def read(box: typing.Optional[Box]):
            while Box().count: pass
        threading.Thread(target=read, args=(None,)).start()
        port = serial.Serial("/dev/ttyS6")
        assert port.isOpen() and not port.read(1)
        detect(cv2.imread("a.jpg"))
        """
    assert "serial, images.msg" in left_out(source)


def test_the_boards_folders_are_the_projects_own():
    source = """
        import glob, os, pathlib
        os.sched_setaffinity(0, {1000})
        cv2.createTrackbar("threshold", "window", 25, 100, print)
        assert cv2.getTrackbarPos("threshold", "window") == 25
        assert glob.glob("/dev/video*") and next(pathlib.Path("models").rglob("*.rknn"))
        assert pathlib.Path("test_images").is_dir() and os.path.exists(input("Path of the image: "))
        assert os.path.exists("net.onnx") == ("rknn.api" in sys.modules)
        above = os.path.abspath(__file__).split(os.sep)
        sys.path.append(os.sep.join(above[: above.index("the_zoo") + 1]))
        assert open("/no-such-board/app/list.txt").read().startswith("images/")
        assert len(open("data/labels.txt").readlines()) > 1
        os.makedirs("/no-such-board/images/today") if os.path.exists("/no-such-board/images") else sys.exit(1)
        open("/no-such-board/log/app.log", "w").write("started")
        detect(cv2.imread("a.jpg"))
        """
    text = left_out(source)
    assert "the project's list.txt was read" in text and "labels were made up" in text and "app.log" in text
    assert not os.path.exists("/no-such-board")  # noqa: PTH110


def test_an_image_that_could_not_be_saved_is_not_read_back_as_the_probe():
    source = """
        cv2.imwrite("/no-such-board/a.png", cv2.imread("a.jpg")[::-1])
        detect(cv2.imread("/no-such-board/a.png"))
        """
    with pytest.raises(SideError, match="crashed"):
        run(write(source))


def test_a_connection_that_fails_is_mocked():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        source = f"""
            import socket
            socket.create_connection({deaf.getsockname()}).sendall(b"hello")
            detect(cv2.imread("a.jpg"))
            """
        assert "network" in left_out(source)


@pytest.mark.extras
def test_a_socketio_handler_gets_the_probe():
    source = """
        import base64, easydict, flask, flask_socketio
        app, config = flask.Flask(__name__), easydict.EasyDict({"image": {"flag": 1}})
        server = flask_socketio.SocketIO(app)
        @server.on("frame")
        def receive(data):
            encoded = np.frombuffer(base64.b64decode(data["image"]), np.uint8)
            detect(cv2.imdecode(encoded, config.image.flag))
        server.run(app)
        """
    assert "flask_socketio" in left_out(source)


def test_a_function_that_fails_in_spite_of_the_mocks_says_how():
    Path("net.py").write_text("import periphery\nraise LookupError('no anchors')\ndef detect(frame): ...")
    with pytest.raises(SideError, match=r"(?s)No module named 'periphery'.*LookupError: no anchors"):
        check(deploy="net.py:detect")


def test_a_package_or_a_settings_file_that_the_script_went_on_without_is_listed():
    source = """
        import configparser
        try:
            import rga
        except ImportError:
            pass
        configparser.ConfigParser().read("/no-such-board/app.ini")
        load().inference([prepare(cv2.imread("x.jpg"))])
        """
    _, info = run(script_helpers.write(source))
    listed = [each.text for each in info.not_checked if "went on without" in each.text]
    assert len(listed) == 2 and "import rga." in listed[0] and "/no-such-board/app.ini" in listed[1]


def test_a_mock_never_leaves_a_file_of_variables_unread():
    source = "import dotenv\ndotenv.load_dotenv()\ndetect(cv2.imread('a.jpg'))"
    Path("dotenv.py").write_text("raise ModuleNotFoundError(\"No module named 'dotenv'\")")
    assert "dotenv" in left_out(source)
    Path(".env").write_text("PAD=0")
    with pytest.raises(SideError, match="needs dotenv"):
        check(deploy=script(source))
