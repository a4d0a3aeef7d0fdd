"""Stand-ins for ROS 1 and 2. No node joins a network: each image subscription is sent the job's image."""

from __future__ import annotations

import array
import importlib.util
import logging
import re
import sys
import threading
import time
from typing import Any, Iterator

from . import callers, frames, job, readers
from .patching import Anything, Importer, do_nothing, fill_with_anything

_PARTS = (
    "qos",
    "executors",
    "callback_groups",
    "parameter",
    "time",
    "duration",
    "logging",
    "clock",
    "action",
)
_MESSAGES = ("std", "geometry", "vision", "visualization", "nav", "rcl_interfaces", "builtin_interfaces")
_SECONDS_BETWEEN_FRAMES = 0.003
# Of the script's own, in the order of their making.
_subscriptions: list[Any] = []
_timers: list[Any] = []


def install(importer: Importer) -> None:
    loop = {"spin": _spin, "spin_once": _spin_once, "init": do_nothing, "shutdown": do_nothing}
    executor = type("Executor", (Anything,), {name: staticmethod(each) for name, each in loop.items()})
    known: dict[str, dict[str, Any]] = {f"rclpy.{each}": {} for each in _PARTS}
    known["rclpy"] = {**loop, "ok": lambda *_, **__: True, "create_node": Node}
    known["rclpy.node"] = {"Node": Node}
    known["rclpy.executors"] = dict.fromkeys(("SingleThreadedExecutor", "MultiThreadedExecutor"), executor)
    known["rclpy.executors"]["ExternalShutdownException"] = _Interrupted
    known["rospy"] = {
        "spin": _spin,
        "Subscriber": _subscribe,
        "get_param": _parameter,
    }
    known["rospy"].update(
        is_shutdown=_is_shutdown, wait_for_message=lambda topic, kind, *_, **__: _message(kind)
    )
    known["rospy"].update(
        ROSInterruptException=_Interrupted,
        Timer=lambda period, run, *_, **__: _timers.append(lambda: run(Anything())),
    )
    known["rospy"].update(Time=_Time, Duration=_Time, get_rostime=_Time.now, get_time=time.time)
    known["rclpy.time"], known["rclpy.duration"] = {"Time": _Time}, {"Duration": _Time}
    for name, members in known.items():
        importer.stand_in(name, lambda it, members=members: fill_with_anything(it, **members))  # type: ignore[misc]
    # These need no network, so installed ones are used.
    for package in ("sensor", *_MESSAGES):
        package += "_msgs" * ("_" not in package)
        if not importlib.util.find_spec(package):
            importer.stand_in(f"{package}.msg", fill_with_anything)
    if not importlib.util.find_spec("ament_index_python"):
        index = {"get_package_share_directory": _package_folder, "PackageNotFoundError": _Interrupted}
        for name in ("ament_index_python", "ament_index_python.packages"):
            importer.stand_in(name, lambda it: fill_with_anything(it, **index))
    if not importlib.util.find_spec("rospkg"):
        importer.stand_in(
            "rospkg", lambda it: fill_with_anything(it, RosPack=lambda: Anything(get_path=_package_folder))
        )
    if not importlib.util.find_spec("cv_bridge"):
        importer.stand_in(
            "cv_bridge", lambda it: fill_with_anything(it, CvBridge=CvBridge, CvBridgeError=_Interrupted)
        )


def _parameter(name: str, default: Any = None, node: str = "") -> Any:
    given = _given_parameters(node)
    if name.lstrip("~") in given:
        return given[name.lstrip("~")]
    job.assume("parameter", name)
    # A launch file would name the model, whose file is not needed.
    is_model = re.search(r"(model|rknn)(_?(path|file))?$", name)
    return "model.rknn" if is_model and (default in (None, "") or isinstance(default, Anything)) else default


def _given_parameters(node: str) -> dict[str, Any]:
    """From the command line, in YAML: `-p name:=value` and `--params-file`, or ROS 1's `_name:=value`."""
    given: dict[str, Any] = {}
    for before, word in zip(sys.argv, sys.argv[1:]):
        name, is_set, text = word.partition(":=")
        if is_set and (before in ("-p", "--param") or re.match("_[^_]", name)):
            given[name.replace(f"{node}:", "").lstrip("_")] = importlib.import_module("yaml").safe_load(text)
        elif before == "--params-file":
            with open(word, "rb") as file:
                for key, value in _flattened(importlib.import_module("yaml").safe_load(file) or {}):
                    owner, _, name = key.partition(".ros__parameters.")
                    if re.split("[/.]", owner)[-1] in ("*", "**", node):
                        given[name] = value
    return given


def _flattened(values: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, value in values.items():
        inner = _flattened(value) if isinstance(value, dict) else None
        yield from ((f"{name}.{key}", each) for key, each in inner) if inner else [(name, value)]


def _package_folder(name: str) -> str:
    """Its source, which holds what a build would install. That is the caller's package, or one beside it."""
    import pathlib

    for folder in pathlib.Path(next(callers.frames()).f_code.co_filename).absolute().parents:
        for each in (folder, folder / name):
            manifest = each / "package.xml"
            if manifest.is_file() and f"<name>{name}</name>".encode() in manifest.read_bytes():
                return str(each)
    return f"/opt/ros/share/{name}"


class _Time(Anything):
    """A time or a duration, with the members of both versions."""

    def __init__(
        self, secs: float = 0, nsecs: int = 0, *, seconds: float = 0, nanoseconds: int = 0, **_: Any
    ) -> None:
        self.nanoseconds = int((secs + seconds) * 1e9) + nsecs + nanoseconds
        self.secs, self.nsecs = self.sec, self.nanosec = divmod(self.nanoseconds, 10**9)

    @staticmethod
    def now() -> _Time:
        return _Time(time.time())

    def seconds_nanoseconds(self) -> tuple[int, int]:
        return self.secs, self.nsecs

    def to_sec(self) -> float:
        return self.nanoseconds / 1e9

    def to_msg(self) -> Any:
        """An installed message class refuses any other type for its stamp."""
        return importlib.import_module("builtin_interfaces.msg").Time(sec=self.sec, nanosec=self.nanosec)

    def __sub__(self, other: Any) -> _Time:
        return _Time(nsecs=self.nanoseconds - (other.nanoseconds if isinstance(other, _Time) else 0))

    def __lt__(self, other: _Time) -> bool:
        return self.nanoseconds < other.nanoseconds


class _Interrupted(Exception):
    """Never raised."""


def _subscribe(
    topic: str, kind: Any, callback: Any = None, callback_args: Any = None, *_: Any, **__: Any
) -> Any:
    if getattr(kind, "__name__", "").endswith("Image") and "depth" not in str(topic) and callback:
        more = () if callback_args is None else (callback_args,)
        _subscriptions.append(lambda: callback(_message(kind), *more))
    return Anything()


def _message(kind: Any) -> Any:
    message = kind()
    if isinstance(message, Anything):
        vars(message)["header"] = Anything(seq=0, stamp=_Time.now(), frame_id="camera")
    if kind.__name__ == "CompressedImage":
        frames.picture()
        readers.note_read("file")
        with open(job.settings["image"], "rb") as file:
            message.format, data = "png", file.read()
    else:
        pixels = frames.frame("BGR", "topic")
        message.height, message.width = pixels.shape[:2]
        message.encoding, message.step, message.is_bigendian, data = (
            "bgr8",
            pixels.strides[0],
            0,
            pixels.tobytes(),
        )
    message.data = array.array("B", data) if hasattr(type(message), "get_fields_and_field_types") else data
    return message


def _spin_once(*_: Any, **__: Any) -> None:
    if not _subscriptions and not _timers:
        job.stop("where it would wait for messages, with no subscription to an image")
    for each in (*_subscriptions, *_timers):
        each()
    time.sleep(_SECONDS_BETWEEN_FRAMES)


def _spin(*_: Any, **__: Any) -> None:
    if not _subscriptions and threading.active_count() > 1:
        threading.Event().wait()  # A thread of its own reads the camera.
    while True:
        _spin_once()


def _is_shutdown() -> bool:
    """In ROS 1, callbacks run beside such a loop."""
    if _subscriptions:
        _spin_once()
    return False


class Node(Anything):
    def __init__(self, node_name: str = "", *_: Any, **__: Any) -> None:
        self._node_name = node_name
        self._parameters: dict[str, Any] = {}

    def __getattr__(self, name: str) -> Any:
        """Only the library's own methods, so that `hasattr` is true to the script's."""
        if not name.startswith(("create_", "destroy_", "get_", "add_", "set_", "count_")):
            raise AttributeError(name)
        return Anything()

    def create_subscription(self, msg_type: Any, topic: str, callback: Any, *_: Any, **__: Any) -> Any:
        return _subscribe(topic, msg_type, callback)

    def create_timer(self, timer_period_sec: float, callback: Any, *_: Any, **__: Any) -> Any:
        _timers.append(callback)
        return Anything()

    def declare_parameter(self, name: str, value: Any = None, *_: Any, **__: Any) -> Any:
        value = _parameter(name, value, self._node_name)
        kinds = ("string", "integer", "double", "bool", "string_array", "integer_array", "double_array")
        held = Anything(**{f"{each}_value": value for each in kinds})
        self._parameters[name] = Anything(value=value, get_parameter_value=lambda: held)
        return self._parameters[name]

    def declare_parameters(self, namespace: str, parameters: Any) -> list[Any]:
        return [self.declare_parameter(*each) for each in parameters]

    def get_parameter(self, name: str) -> Any:
        return self._parameters[name]

    def get_parameters(self, names: Any) -> list[Any]:
        return [self._parameters[each] for each in names]

    def has_parameter(self, name: str) -> bool:
        return name in self._parameters

    def get_clock(self) -> Any:
        return Anything(now=_Time.now)

    def get_logger(self) -> Any:
        log = logging.getLogger("ros")
        return Anything(error=lambda text, **_: log.error(text), warn=lambda text, **_: log.warning(text))


class CvBridge(Anything):
    def imgmsg_to_cv2(self, img_msg: Any, desired_encoding: str = "passthrough") -> Any:
        import cv2
        import numpy as np

        pixels = np.frombuffer(img_msg.data, np.uint8).reshape(img_msg.height, img_msg.width, 3).copy()
        target = {"rgb8": "RGB", "rgba8": "RGBA", "bgra8": "BGRA", "mono8": "GRAY"}.get(desired_encoding)
        return cv2.cvtColor(pixels, getattr(cv2, f"COLOR_BGR2{target}")) if target else pixels

    def compressed_imgmsg_to_cv2(self, cmprs_img_msg: Any, desired_encoding: str = "passthrough") -> Any:
        return self.imgmsg_to_cv2(_message(Anything), desired_encoding)
