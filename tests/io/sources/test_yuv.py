"""YUV frames against FFmpeg's conversion to rgb24."""

import pickle
import platform

import av
import numpy as np
import pytest

import pixfeed as pf
from pixfeed.io.sources.yuv import av_planes

MATRIX_CODES = {"bt709": 1, "fcc": 4, "bt601": 6, "smpte240m": 7, "bt2020": 9}
# FFmpeg's own result differs a little on other CPUs.
TOLERANCE = 0 if platform.machine() in ("x86_64", "AMD64") else 3


def noise(height, width):
    return np.random.default_rng([height, width]).integers(256, size=(height * 3 // 2, width), dtype=np.uint8)


def interleaved(i420):
    height = len(i420) // 3 * 2
    return np.vstack([i420[:height], i420[height:].reshape(2, -1).T.reshape(height // 2, -1)])


@pytest.mark.parametrize("matrix", MATRIX_CODES)
@pytest.mark.parametrize("full_range", [False, True])
def test_equals_ffmpeg(isa, matrix, full_range):
    for size in (2, 2), (6, 14), (2, 16), (4, 18), (32, 80), (18, 210):
        frame = av.VideoFrame.from_ndarray(data := noise(*size), format="yuv420p")
        frame.colorspace, frame.color_range = MATRIX_CODES[matrix], 1 + full_range
        # FFmpeg 9 leaves frames under 16 pixels wide to its plain code, which rounds otherwise.
        tolerance = 3 if size[1] < 16 and av.library_versions["libswscale"][0] > 9 else TOLERANCE
        for picture in (
            av_planes(frame),
            pf.YUVFrame(data, "I420", matrix=matrix, full_range=full_range),
            pf.YUVFrame(interleaved(data), "NV12", matrix=matrix, full_range=full_range),
        ):
            np.testing.assert_allclose(picture.to_rgb(), frame.to_ndarray(format="rgb24"), atol=tolerance)


def test_planes_with_any_strides():
    data = noise(12, 20)
    expected, y, (u, v) = pf.YUVFrame(data, "I420").to_rgb(), data[:12], data[12:].reshape(2, 6, 10)
    for frame in (
        pf.YUVFrame((np.asfortranarray(y), u, np.repeat(v, 3, 1)[:, ::3]), "I420"),
        pf.YUVFrame((y, np.dstack([v, u])), "NV21"),
        av_planes(av.VideoFrame.from_ndarray(interleaved(data), format="nv12")),
    ):
        assert np.array_equal(frame.to_rgb(), expected)
        assert np.array_equal(pickle.loads(pickle.dumps(frame)).to_rgb(), expected)


@pytest.mark.parametrize(
    "data", [noise(4, 4)[:5], noise(4, 4).astype(float), (noise(4, 4), noise(4, 4)), (), np.zeros((6, 4, 3), np.uint8)]
)
def test_wrong_planes_are_refused(data):
    with pytest.raises(ValueError, match="data must be"):
        pf.YUVFrame(data, "NV12")
