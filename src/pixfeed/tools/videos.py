"""What the commands do with a video."""

import hashlib
from typing import Any

import numpy as np

from pixfeed._util.checks import Array
from pixfeed.io import sniff
from pixfeed.io.listing import VIDEO_EXTENSIONS
from pixfeed.tools.items import Item
from pixfeed.video.structure import is_video_head
from pixfeed.video.video import Video

_SHEET_FRAMES, _SHEET_COLUMNS = 12, 4
_CONTAINER_NAMES = {"mov": "MP4", "matroska": "Matroska", "mpegts": "MPEG-TS"}


def is_video(item: Item) -> bool:
    """A file goes by its extension, and the bytes of a shard's or table's sample by their start."""
    if isinstance(data := getattr(item.source, "content", item.source), bytes):
        return is_video_head(data[: sniff.HEAD_BYTES])
    return isinstance(data, str) and data.lower().endswith(VIDEO_EXTENSIONS)


def facts(video: Video, orient: bool = True) -> dict[str, Any]:
    height, width, pixel_format, orientation = video._first_frame()
    container = video._index.container
    return {
        "container": _CONTAINER_NAMES.get(container, container.upper()),
        "height": width if orientation > 4 and not orient else height,
        "width": height if orientation > 4 and not orient else width,
        "pixel_format": pixel_format,
        "orientation": orientation,
        "codec": video.codec,
        "frames": len(video),
        "fps": round(video.fps, 3),
        "duration": round(video.duration, 3),
    }


def digest(video: Video) -> bytes:
    result, file = hashlib.sha256(), video._file.open()
    while chunk := file.read(2**20):
        result.update(chunk)
    return result.digest()


def contact_sheet(video: Video) -> Array:
    """Frames from the first to the last, row by row."""
    from pixfeed.draw import grid

    numbers = np.unique(np.linspace(0, len(video) - 1, _SHEET_FRAMES).astype(int))
    return grid([video[number] for number in numbers], columns=_SHEET_COLUMNS)
