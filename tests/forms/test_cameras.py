"""Frames from ROS, picamera2, GStreamer and raw pipes. These libraries are stood in for."""

from pathlib import Path

import numpy as np
import pytest

from preproc_guard.errors import SideError
from tests.forms.helpers import SWAPPED, check, errors, script, write
from tests.script_helpers import probe, run, stretched

ROS2 = """
import rclpy
from ament_index_python.packages import get_package_share_directory
from cv_bridge import CvBridge
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CompressedImage, Image
from vision_msgs.msg import Detection2DArray

class Detector(Node):
    def __init__(self):
        super().__init__("detector")
        topic = self.declare_parameter("topic", "/image").get_parameter_value().string_value
        assert self.declare_parameter("model_path", "").value.endswith(".rknn")
        open(get_package_share_directory("eyes") + "/spec.yaml")
        self.publisher = self.create_publisher(Detection2DArray, "found", 10)
        self.create_subscription({kind}, topic, self.on_image, qos_profile_sensor_data)
        self.started = self.get_clock().now()
        self.get_logger().info(f"ready at {{self.started.seconds_nanoseconds()[0]}}")

    def on_image(self, msg):
        assert (self.get_clock().now() - self.started).nanoseconds >= 0
        detect({frame})
        self.publisher.publish(Detection2DArray())

rclpy.init()
rclpy.spin(Detector())
"""
ROS1 = """
import rospy
from sensor_msgs.msg import Image
rospy.init_node("detector")
last = []
rospy.Subscriber(rospy.get_param("~topic", "/image"), Image, last.append, queue_size=1)
rate = rospy.Rate(10)
while not rospy.is_shutdown():
    if last:
        msg = last.pop()
        assert msg.header.seq % 2 == 0
        detect(np.frombuffer(msg.data, np.uint8).reshape(msg.height, msg.width, -1))
    rate.sleep()
"""
PICAMERA = """
from picamera2 import Picamera2
camera = Picamera2()
camera.configure(camera.create_preview_configuration(main={{"size": (320, 240), "format": "{}"}}))
camera.start()
while True:
    detect({})
"""
APPSINK = """
import gi
gi.require_version("Gst", "1.0")
from gi.repository import GLib, Gst
Gst.init(None)

def on_sample(sink):
    sample = sink.emit("pull-sample")
    caps = sample.get_caps().get_structure(0)
    width, height = caps.get_value("width"), caps.get_value("height")
    ok, mapped = sample.get_buffer().map(Gst.MapFlags.READ)
    data = np.frombuffer(mapped.data, np.uint8)
    detect({frame})
    return Gst.FlowReturn.OK

pipeline = Gst.parse_launch("v4l2src ! videoconvert ! video/x-raw,{caps} ! appsink name=out")
pipeline.get_by_name("out").connect("new-sample", on_sample)
pipeline.set_state(Gst.State.PLAYING)
GLib.MainLoop().run()
"""
PIPE = """
import subprocess
W, H = 352, 288
pipe = {source}
while data := pipe.read(int(W * H * {depth})):
    data = np.frombuffer(data, np.uint8)
    detect({frame})
"""
FFMPEG = (
    "subprocess.Popen('ffmpeg -i a.mp4 -f rawvideo -pix_fmt {} -'.split(), stdout=subprocess.PIPE).stdout"
)
PLANES = "cv2.cvtColor(data.reshape(H * 3 // 2, W), cv2.COLOR_YUV2{})"


@pytest.mark.parametrize(
    ("kind", "frame", "expected"),
    [
        ("Image", "CvBridge().imgmsg_to_cv2(msg, 'bgr8')", SWAPPED),
        ("Image", "CvBridge().imgmsg_to_cv2(msg, desired_encoding='rgb8')", []),
        ("CompressedImage", "cv2.imdecode(np.frombuffer(msg.data, np.uint8), 1)", SWAPPED),
    ],
)
def test_ros_2(kind, frame, expected):
    Path("package.xml").write_text("<package><name>eyes</name></package>")
    assert errors(deploy=script(ROS2.format(kind=kind, frame=frame))) == expected


def test_ros_1_says_which_encoding_it_took():
    report = check(deploy=script(ROS1))
    assert SWAPPED[0] in [each.code for each in report.findings]
    assert any("bgr8" in each for each in report.not_checked)


@pytest.mark.parametrize(
    ("form", "frame", "expected"),
    [
        ("RGB888", "camera.capture_array()", SWAPPED),
        ("XBGR8888", "camera.capture_array()[..., :3]", []),
        ("YUV420", "cv2.cvtColor(camera.capture_array(), cv2.COLOR_YUV420p2BGR)", []),
    ],
)
def test_picamera2(form, frame, expected):
    # OpenCV's YUV420p is YV12, so that call exchanges red and blue, as picamera2's own examples rely on.
    assert errors(deploy=script(PICAMERA.format(form, frame))) == expected


@pytest.mark.parametrize(
    ("caps", "frame", "expected"),
    [
        ("format=BGR", "data.reshape(height, width, 3)", SWAPPED),
        ("format=NV12", "cv2.cvtColor(data.reshape(-1, width), cv2.COLOR_YUV2RGB_NV12)", []),
        (
            "format=YUY2,width=64,height=48",
            "cv2.cvtColor(data.reshape(48, 64, 2), cv2.COLOR_YUV2BGR_YUY2)",
            SWAPPED,
        ),
    ],
)
def test_an_appsink(caps, frame, expected):
    assert errors(deploy=script(APPSINK.format(caps=caps, frame=frame))) == expected


@pytest.mark.parametrize(
    ("source", "depth", "frame", "expected"),
    [
        (FFMPEG.format("bgr24"), 3, "data.reshape(H, W, 3)", SWAPPED),
        (FFMPEG.format("yuv420p"), 1.5, PLANES.format("RGB_NV12"), ["color-space.chroma-order"]),
        ("sys.stdin.buffer", 1.5, PLANES.format("RGB_I420"), []),
        (
            "open('camera.yuyv', 'rb')",
            2,
            "cv2.cvtColor(data.reshape(H, W, 2), cv2.COLOR_YUV2BGR_YUYV)",
            SWAPPED,
        ),
    ],
)
def test_a_raw_pipe(source, depth, frame, expected):
    assert errors(deploy=script(PIPE.format(source=source, depth=depth, frame=frame))) == expected


def test_yuv_that_is_decoded_by_hand_is_refused():
    frame = "np.dstack([data[: W * H].reshape(H, W)] * 3)"
    with pytest.raises(SideError, match="--deploy-takes frame"):
        check(deploy=script(PIPE.format(source="sys.stdin.buffer", depth=1.5, frame=frame)))


@pytest.mark.parametrize(
    ("set_up", "moved"),
    [
        ("", "last is not None and cv2.absdiff(frame, last).mean() > 5"),
        (
            "model = cv2.createBackgroundSubtractorMOG2()",
            "model.apply(frame).mean() > 50 and last is not None",
        ),
    ],
)
def test_a_loop_that_infers_only_on_motion(set_up, moved):
    source = f"""
        camera, last = cv2.VideoCapture(0), None
        {set_up}
        while True:
            frame = camera.read()[1]
            if {moved}:
                detect(frame)
            last = frame
        """
    assert errors(deploy=script(source)) == SWAPPED


def test_a_loop_that_needs_the_size_that_it_asks_for_gets_it():
    source = """
        camera = cv2.VideoCapture(0)
        camera.set(cv2.CAP_PROP_FRAME_WIDTH, 400), camera.set(cv2.CAP_PROP_FRAME_HEIGHT, 120)
        detect(camera.read()[1].reshape(120, 400, 3))
        """
    assert errors(deploy=script(source)) == SWAPPED


@pytest.mark.parametrize(
    "arguments", ["--ros-args -p order.step:=-1", "--params-file p.yaml", "_order.step:=-1", ""]
)
def test_ros_parameters_come_from_the_command_or_are_listed(arguments):
    other = "ears: {ros__parameters: {order: {step: 1}}}"
    Path("p.yaml").write_text(f"head: {{eyes: {{ros__parameters: {{order: {{step: -1}}}}}}}}\n{other}")
    source = """
        from rclpy.node import Node
        detect(cv2.imread("a.jpg")[..., :: Node("eyes").declare_parameter("order.step", 1).value])
        """
    (output,), info = run(f"{write(source)} {arguments}")
    assert np.array_equal(output.array[0], stretched(probe())[..., :: 1 if arguments else -1])
    assert any("defaults: order.step." in each.text for each in info.not_checked) == (not arguments)


def test_ffmpegs_own_scaling_is_listed():
    source = """
        import subprocess
        command = "ffmpeg -s 9x9 -i a.mp4 -vf scale=320:240 -f rawvideo -pix_fmt rgb24 -"
        pipe = subprocess.Popen(command.split(), stdout=subprocess.PIPE).stdout
        detect(np.frombuffer(pipe.read(320 * 240 * 3), np.uint8).reshape(240, 320, 3))
        """
    assert any("with -vf scale=320:240:" in each for each in check(deploy=script(source)).not_checked)
