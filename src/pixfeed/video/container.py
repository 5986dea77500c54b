"""A video file as FFmpeg opens it: one stream's packets, and their decoder."""

import contextlib
import operator
from collections.abc import Iterator
from typing import Any

from pixfeed._util.extras import require
from pixfeed.io import sniff
from pixfeed.io.failures import Unreadable, Unsupported, refusal
from pixfeed.io.pixels.stored import check_size
from pixfeed.video.files import VideoFile
from pixfeed.video.nal import NalReader
from pixfeed.video.structure import check_whole, is_mp4

# No format here refers to other files, as playlists do. Nor is any protocol allowed, so FFmpeg can open nothing.
_ALLOWED = {"format_whitelist": "mov,matroska,avi,mpegts,mpeg,flv,asf,ogg,ivf", "protocol_whitelist": "none"}


@contextlib.contextmanager
def ffmpeg_errors() -> Iterator[Any]:
    """Gives the `av` module, and turns FFmpeg's complaints inside the block into Unreadable."""
    av = require("av", "video", "reading video")
    try:
        yield av
    except av.FFmpegError as error:
        if isinstance(error, MemoryError):
            raise
        raise refusal("the video", error.strerror) from None


class Container:
    """For one thread at a time, inside `ffmpeg_errors`. `check` is for a file that is seen for the first time."""

    def __init__(self, file: VideoFile, max_pixels: int, *, check: bool) -> None:
        self._file, self._max_pixels = file, max_pixels
        self.input: Any = None
        self.rewind(check=check)

    def rewind(self, *, check: bool = False, probe: bool = True) -> None:
        """Open the file afresh, which reaches the first packet even where seeking does not."""
        import av

        self.close()
        reader = self._file.open()
        head = reader.read_at(0, sniff.HEAD_BYTES)
        if kind := sniff.container_of(head):
            raise Unreadable(f"not a video but a {kind} image")
        if check:
            check_whole(reader, head)
        # FFmpeg counts a frame with its padding. This is its guard against a stream that outgrows its header.
        limit = {"max_pixels": str(min(2 * self._max_pixels + 2**16, 2**31 - 1))}
        # While opening, FFmpeg decodes some frames to learn about the streams. An MP4 header already says enough.
        options = _ALLOWED | ({"codec_whitelist": "none"} if is_mp4(head) or not probe else {})
        # PyAV 18, the last for Python 3.11, would raise on a title that is not UTF-8. Later ones lack the argument.
        lenient = {"metadata_errors": "replace"} if av.__version__.startswith("18.") else {}
        try:
            self.input = av.open(reader, "r", options=limit, container_options=options, **lenient)
        except av.FFmpegError as error:
            raise Unreadable(f"not a video in a supported container, or a corrupt one ({error.strerror})") from None
        videos = [each for each in self.input.streams.video if not each.disposition & each.disposition.attached_pic]
        if not videos:
            raise Unreadable("the file has no video stream")
        self.stream, self.codec = videos[0], videos[0].codec_context
        if self.codec is None:
            raise Unsupported("the video's codec is not supported")
        if probe and not self.codec.width:  # FFmpeg forgets a size that is past its limit
            return self.rewind(probe=False)
        check_size(self.codec.height, self.codec.width, self._max_pixels)
        for other in self.input.streams:
            if other is not self.stream:
                other.discard = av.stream.Discard.all
        self.codec_name: str = self.codec.codec.canonical_name
        self.nal = NalReader(self.codec_name, self.codec.extradata or b"")
        # Without `explode`, FFmpeg hides damage with earlier pixels. The H.264 decoder marks such frames instead, and
        # with `explode` it would refuse to start inside an open group.
        self.codec.options = limit | ({} if self.codec_name == "h264" else {"err_detect": "crccheck+explode"})
        self.codec.thread_count = 1  # the threads work on different samples
        self.format: str = self.input.format.name.partition(",")[0]
        return None

    def close(self) -> None:
        """PyAV's objects refer to each other, so without this they would wait for the garbage collector."""
        if self.input is not None:
            self.input.close()
        self.input = None

    __del__ = close

    def packets(self) -> Iterator[Any]:
        """From the present position to the end."""
        return filter(operator.attrgetter("size"), self.input.demux(self.stream))

    def decode(self, packet: Any) -> list[Any]:
        """The frames that this packet completes. None gives the last ones."""
        if packet is not None and self.nal.has_hole(packet):
            raise Unreadable("the video is corrupt: part of a frame has been overwritten with zeros")
        frames: list[Any] = self.codec.decode(packet)
        for frame in frames:
            check_size(frame.height, frame.width, self._max_pixels)
            if frame.is_corrupt:
                raise Unreadable("the video is corrupt: part of a frame is missing")
        return frames
