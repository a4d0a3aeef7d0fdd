import cv2
from rknnlite.api import RKNNLite
from sides import letterbox

npu = RKNNLite()
npu.load_rknn("model.rknn")
npu.init_runtime()
npu.inference(inputs=[letterbox(cv2.imread("frame.jpg"))[None]])
