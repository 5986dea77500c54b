"""Video and camera frames in YUV 4:2:0. The core converts only the pixels that a pipeline reads."""

import functools
import struct
from typing import Any, Literal

import numpy as np

from pixfeed import _core
from pixfeed._util import checks
from pixfeed._util.checks import Array
from pixfeed._util.extras import imported
from pixfeed._util.pickling import public
from pixfeed._util.tensors import as_array
from pixfeed.io.failures import Unsupported
from pixfeed.io.pixels.convert import upright, upright_size

Matrix = Literal["bt601", "bt709", "bt2020", "fcc", "smpte240m"]

# V to red, U to blue, U to green and V to green, in 65536ths, for limited range.
_MATRICES: dict[Matrix, tuple[int, ...]] = {
    "bt601": (104597, 132201, -25675, -53279),
    "bt709": (117489, 138438, -13975, -34925),
    "bt2020": (110013, 140363, -12277, -42626),
    "fcc": (104448, 132798, -24759, -53109),
    "smpte240m": (117579, 136230, -16907, -35559),
}
# By the codes of ITU-T H.273. FFmpeg takes a frame that states no matrix as BT.601.
_MATRIX_CODES: dict[int, Matrix] = {
    **dict.fromkeys((0, 2, 5, 6), "bt601"),
    1: "bt709",
    4: "fcc",
    7: "smpte240m",
    9: "bt2020",
}
_FULL_RANGE_CODE = 2
_AV_FORMATS = {"yuv420p": "I420", "yuvj420p": "I420", "nv12": "NV12", "nv21": "NV21"}
# The EXIF orientation for the signs of a display matrix's upper left 2x2, by rows.
_ORIENTATIONS = {
    (-1, 0, 0, 1): 2,
    (-1, 0, 0, -1): 3,
    (1, 0, 0, -1): 4,
    (0, 1, 1, 0): 5,
    (0, 1, -1, 0): 6,
    (0, -1, -1, 0): 7,
    (0, -1, 1, 0): 8,
}


@public()
class YUVFrame:
    """A camera's frame, which stands wherever a picture does. The data is not copied.

    `data` is a uint8 array of (height * 3 / 2, width), or the planes: (y, u, v) for "I420", and (y, chroma) for "NV12"
    and "NV21". `full_range` says that Y runs from 0 to 255, not from 16 to 235.
    """

    def __init__(
        self, data: Any, format: Literal["I420", "NV12", "NV21"], *, matrix: Matrix = "bt601", full_range: bool = False
    ) -> None:
        checks.choice("format", format, ("I420", "NV12", "NV21"))
        self._matrix = _factors(checks.choice("matrix", matrix, _MATRICES), checks.flag("full_range", full_range))
        self._planes = _planes(data, format)
        self._orientation, self._interlaced = 1, False

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _planes=_planes(state["_planes"], "I420"))  # a pickle may change the strides

    @property
    def shape(self) -> tuple[int, int, int]:
        """That of the RGB image."""
        height, width = self._planes[0].shape
        return *upright_size(height, width, self._orientation), 3

    def to_rgb(self) -> Array:
        """uint8 (height, width, 3)."""
        _core.yuv_to_rgb(self, pixels := np.empty(self.shape, np.uint8))
        return pixels


@functools.cache
def _factors(matrix: Matrix, full_range: bool) -> tuple[int, ...]:
    """The fields of yuv::Matrix, in csrc/kernels/yuv/kernels.h."""
    luma = 65536 if full_range else 65536 * 255 // 219
    chroma = [int(each * 224 / 255) if full_range else each for each in _MATRICES[matrix]]
    return 0 if full_range else 16, *((each + 4) >> 3 for each in (luma, *chroma))


def _planes(data: Any, format: str) -> tuple[Array, ...]:
    is_packed = not isinstance(data, tuple | list)
    planes = [checks.array("data", as_array("data", each)) for each in ([data] if is_packed else data)]
    if not all(
        each.dtype == np.uint8 and each.shape[2:] in ((), (2,)) and each.ndim > 1 and each.size for each in planes
    ):
        raise ValueError(f"data must be uint8 rows, and not empty; got {', '.join(map(checks.shown, planes))}")
    planes = [each.reshape(len(each), -1) for each in planes]
    if is_packed:
        rows, width = planes[0].shape
        if rows % 3 or width % 2:
            raise ValueError(f"data must be (height * 3 / 2, width), both even; got {checks.shown(data)}")
        luma, chroma = planes[0][: rows // 3 * 2], planes[0][rows // 3 * 2 :]
        planes = [luma, *chroma.reshape(2, -1, width // 2)] if format == "I420" else [luma, chroma]
    planes = [each if each.strides[1] == 1 else each.copy() for each in planes]
    if format != "I420" and len(planes) == 2:
        first, second = planes[1][:, ::2], planes[1][:, 1::2]
        planes[1:] = (first, second) if format == "NV12" else (second, first)
    shapes = [each.shape for each in planes]
    if len(shapes) != 3 or shapes[1:] != [tuple((side + 1) // 2 for side in shapes[0])] * 2:
        raise ValueError(f"data must be {format} planes, with chroma of half the size; got Y, U and V of {shapes}")
    return tuple(planes)


def is_av_frame(source: Any) -> bool:
    return isinstance(source, imported("av", "VideoFrame"))


def is_frame(source: Any) -> bool:
    return isinstance(source, YUVFrame) or is_av_frame(source)


def frame_size(frame: Any, orient: bool = True) -> checks.Size:
    """Of a YUVFrame or an av.VideoFrame."""
    if isinstance(frame, YUVFrame):
        return frame.shape[:2]
    return upright_size(frame.height, frame.width, av_orientation(frame) if orient else 1)


def frame_rgb(frame: Any, orient: bool = True) -> Array:
    """Of a YUVFrame or an av.VideoFrame. FFmpeg converts what the core cannot."""
    if planes := frame if isinstance(frame, YUVFrame) else av_planes(frame, orient):
        return planes.to_rgb()
    import av

    try:
        # A reformatter of the frame's own would be shared by every thread that reads the frame.
        rgb = av.video.reformatter.VideoReformatter().reformat(frame, format="rgb24", threads=1)
    except av.FFmpegError:
        raise Unsupported(
            f"{frame.format.name} frames with colour matrix {frame.colorspace} are not supported"
        ) from None
    return upright(rgb.to_ndarray(), av_orientation(frame) if orient else 1)


def av_planes(frame: Any, orient: bool = True) -> YUVFrame | None:
    """An av.VideoFrame's planes, if the core converts them as FFmpeg does."""
    name, matrix = frame.format.name, _MATRIX_CODES.get(frame.colorspace)
    # FFmpeg interpolates the chroma of a frame, or an interlaced frame's field, whose height is odd.
    if name not in _AV_FORMATS or matrix is None or frame.height % (4 if frame.interlaced_frame else 2):
        return None
    planes: list[Array] = []
    for plane in frame.planes:
        rows: Array = np.frombuffer(plane, np.uint8).reshape(plane.height, -1)[:: -1 if plane.line_size < 0 else 1]
        planes.append(rows[:, : plane.width * (2 if planes and name.startswith("nv") else 1)])
    full_range = frame.color_range == _FULL_RANGE_CODE or name == "yuvj420p"
    picture = YUVFrame(planes, _AV_FORMATS[name], matrix=matrix, full_range=full_range)  # type: ignore[arg-type]
    picture._orientation, picture._interlaced = av_orientation(frame) if orient else 1, frame.interlaced_frame
    return picture


def av_orientation(frame: Any) -> int:
    """As in EXIF, 1 to 8."""
    from av.sidedata.sidedata import SideDataContainer

    # `frame.side_data` would make a cycle, which keeps the frame's memory until the garbage collector runs.
    matrix = SideDataContainer(frame).get("DISPLAYMATRIX")  # type: ignore[call-arg]
    if matrix is None:
        return 1
    a, b, _, c, d = struct.unpack_from("5i", matrix)
    nearest_turn = (a, 0, 0, d) if abs(a) + abs(d) >= abs(b) + abs(c) else (0, b, c, 0)
    return _ORIENTATIONS.get(tuple(np.sign(nearest_turn).tolist()), 1)
