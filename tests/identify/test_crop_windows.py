import cv2
import pytest

import preproc_guard


@pytest.mark.parametrize("side", [224, 416, 640])
def test_a_crop_before_the_resize_is_not_taken_for_another_grid(side):
    def deploy(path):
        image = cv2.imread(path)[..., ::-1]
        length = min(image.shape[:2])
        top, left = (each // 2 - length // 2 for each in image.shape[:2])
        return cv2.resize(image[top : top + length, left : left + length], (side, side))[None]

    report = preproc_guard.check(f"yolov8@{side}x{side}", deploy=deploy)
    assert [each.code for each in report.findings] == ["geometry.fit"]
