import cv2

from preproc_guard.probes.probe import Probe, SourceSize
from preproc_guard.worker.images import lend


def test_a_probe_that_one_side_wrote_over_reaches_the_next_whole(tmp_path):
    (tmp_path / "probes").mkdir()
    (tmp_path / "lent").mkdir()
    probe = Probe("scene", SourceSize(40, 30), tmp_path / "probes")
    for _ in range(3):
        file = str(lend(probe, tmp_path / "lent"))
        bgr = cv2.imread(file)
        assert (bgr[:, :, ::-1] == probe.pixels()).all()
        cv2.imwrite(file, 255 - bgr)
