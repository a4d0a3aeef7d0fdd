"""Handlers and services are checked as they are, with the real Flask and FastAPI and no socket."""

import pytest

from preproc_guard.errors import SideError
from tests.forms.helpers import SWAPPED, check, errors, script, write
from tests.script_helpers import noted

FLASK = """
import base64, io, os, pathlib
from flask import Flask, Response, request
from PIL import Image
app = Flask(__name__)

@app.post("/reboot-camera-stream")
def reboot():
    pathlib.Path(os.environ["NOTES"], "rebooted").touch()

@app.route("/api", methods=["{method}"])
def predict():
    {body}
    return "done"

if __name__ == "__main__":
    app.run(port=1, debug=True)
"""
FASTAPI = """
import base64, contextlib, uvicorn
from fastapi import FastAPI, File, UploadFile
from pydantic import BaseModel
models = {{}}

@contextlib.asynccontextmanager
async def lifespan(app):
    models["main"] = detect
    yield

class Body(BaseModel):
    picture: str

app = FastAPI(lifespan=lifespan)

@app.post("/detect")
{handler}
    models["main"](cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR))

if __name__ == "__main__":
    uvicorn.run("s:app", port=1)
"""
UPLOAD = "async def run(upload: UploadFile = File()):\n    data = await upload.read()"
JSON = "def run(body: Body):\n    data = base64.b64decode(body.picture)"
OPENCV = "detect(cv2.imdecode(np.frombuffer({}, np.uint8), cv2.IMREAD_COLOR))"


@pytest.mark.parametrize(
    ("method", "body", "expected"),
    [
        ("POST", OPENCV.format("request.files['photo'].read()"), SWAPPED),
        ("POST", OPENCV.format("base64.b64decode(request.json['img'].split(',')[1])"), SWAPPED),
        ("PUT", "detect(np.asarray(Image.open(io.BytesIO(request.data)).convert('RGB')))", []),
        ("GET", "return Response(str(detect(cv2.VideoCapture(0).read()[1])) for _ in iter(int, 1))", SWAPPED),
    ],
)
def test_flask(method, body, expected):
    assert errors(deploy=script(FLASK.format(method=method, body=body))) == expected
    assert not noted("rebooted").exists()


@pytest.mark.parametrize("deploy", ["s.py:app", "s.py:predict", "flask --app s run --port 1"])
def test_flask_by_any_name(deploy):
    write(FLASK.format(method="POST", body=OPENCV.format("request.files['image'].read()")))
    assert errors(deploy=deploy) == SWAPPED


@pytest.mark.parametrize(
    ("handler", "deploy"), [(UPLOAD, None), (JSON, "uvicorn s:app --port 1"), (UPLOAD, "s.py:run")]
)
def test_fastapi(handler, deploy):
    command = script(FASTAPI.format(handler=handler))
    assert errors(deploy=deploy or command) == SWAPPED


def test_a_method_that_takes_bytes_and_infers():
    write("""
        class Service:
            def __init__(self, flags=cv2.IMREAD_COLOR):
                self.flags = flags
            def handle(self, data):
                detect(cv2.imdecode(np.frombuffer(data, np.uint8), self.flags))
                return {"objects": []}
        """)
    assert errors(deploy="s.py:Service().handle") == SWAPPED


@pytest.mark.parametrize(("takes", "expected"), [("bgr", SWAPPED), ("rgb", [])])
def test_a_function_that_takes_a_frame_and_infers(takes, expected):
    assert errors(deploy="detector.py:detect", deploy_takes=takes) == expected


def test_a_route_that_refuses_is_quoted():
    with pytest.raises(SideError, match=r"(?s)POST /api: 401 no token.*def detect"):
        check(deploy=script(FLASK.format(method="POST", body="return 'no token', 401")))


def test_another_server_is_refused_with_what_to_write():
    source = (
        "import http.server as h\nh.HTTPServer(('127.0.0.1', 0), h.BaseHTTPRequestHandler).serve_forever()"
    )
    with pytest.raises(SideError, match=r"(?s)only Flask and FastAPI.*--deploy file.py:detect"):
        check(deploy=script(source))


def test_every_route_that_takes_an_image_is_checked_or_listed():
    source = """
        import base64, os
        from flask import Flask, request
        app = Flask(__name__)
        def decode(data):
            return cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR)
        @app.post("/detect")
        def right():
            return str(detect(decode(request.files["image"].read())[..., ::-1]))
        @app.post("/detect_private")
        def locked():
            return "no", 401
        @app.post("/forget_images")
        def forget():
            os._exit(1)
        @app.post("/detect_b64")
        def wrong():
            return str(detect(decode(base64.b64decode(request.json["image"]))))
        """
    report = check(deploy=f"{write(source)}:app")
    assert [each.code for each in report.findings if each.severity == "error"] == SWAPPED
    assert any("routes /detect_private, /forget_images:" in each for each in report.not_checked)
