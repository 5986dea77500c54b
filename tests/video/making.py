"""Tiny videos, written with PyAV, and the oracle for reading them."""

import functools
import io
import os
from fractions import Fraction

import av
import numpy as np

from tests.support import textured

os.environ.setdefault("SVT_LOG", "1")  # the AV1 encoder would print its settings

ENCODERS = {
    "h264": ("libx264", {"x264-params": "keyint=12:min-keyint=12:scenecut=0:bframes=3:b-adapt=0"}),
    "h264-open": ("libx264", {"x264-params": "keyint=14:min-keyint=14:scenecut=0:bframes=3:b-adapt=0:open-gop=1"}),
    "h264-plain": ("libx264", {"x264-params": "keyint=12:bframes=0"}),
    "h264-refresh": ("libx264", {"x264-params": "keyint=12:bframes=0:intra-refresh=1"}),
    "h264-interlaced": ("libx264", {"x264-params": "keyint=12:tff=1"}),
    "hevc": ("libx265", {"preset": "ultrafast", "x265-params": "keyint=14:bframes=3:log-level=none:pools=none"}),
    "vp8": ("libvpx", {"g": "12"}),
    "vp9": ("libvpx-vp9", {"g": "12", "cpu-used": "8"}),
    "av1": ("libsvtav1", {"g": "12", "preset": "12", "svtav1-params": "lp=1"}),
    "mpeg4": ("mpeg4", {"g": "12", "bf": "2", "b": "400k"}),
    "mpeg4-plain": ("mpeg4", {"g": "12", "b": "400k"}),
    "mpeg2": ("mpeg2video", {"g": "12", "bf": "2"}),
    "wmv2": ("wmv2", {"g": "12"}),
    "mjpeg": ("mjpeg", {}),
}


def moving(count, height=64, width=80, seed=0):
    """A textured picture that slides, so that every frame differs from every other."""
    picture = textured(height + count, width + 2 * count, seed=seed)
    return [np.ascontiguousarray(picture[n : n + height, 2 * n : 2 * n + width]) for n in range(count)]


@functools.cache
def video_bytes(
    codec="h264",
    container="mp4",
    count=50,
    *,
    size=(64, 80),
    seed=0,
    rate=30,
    times=None,
    pixels="yuv420p",
    colours=(),
    turn=None,
    flags=None,
    sound=False,
):
    """`times` are in frames of `rate`. `turn` is (degrees, mirrored). `flags` are MP4's movflags."""
    encoder, options = ENCODERS[codec]
    buffer = io.BytesIO()
    with av.open(buffer, "w", format=container, options={"movflags": flags} if flags else {}) as output:
        output.metadata["title"] = "a moving picture"
        stream = output.add_stream(encoder, rate=rate, options=dict(options, **dict(colours)))
        context = stream.codec_context
        context.height, context.width, context.pix_fmt, context.thread_count = *size, pixels, 1
        if turn:
            stream.set_display_rotation(turn[0], hflip=turn[1])
        audio = output.add_stream("aac", rate=8000, layout="mono") if sound else None
        for number, picture in enumerate(moving(count, *size, seed)):
            frame = av.VideoFrame.from_ndarray(picture, format="rgb24")
            frame.pts, frame.time_base = times[number] if times else number, 1 / Fraction(rate)
            output.mux(stream.encode(frame))
            if audio:
                samples = av.AudioFrame.from_ndarray(np.zeros((1, 400), np.float32), format="fltp", layout="mono")
                samples.sample_rate, samples.pts = 8000, 400 * number
                output.mux(audio.encode(samples))
        output.mux(stream.encode())
    return buffer.getvalue()


def remuxed(data, container, *, keep=slice(None), shift=0):
    """Some of the packets, with their times moved by `shift` seconds. In MP4, times below 0 make an edit list."""
    buffer = io.BytesIO()
    with av.open(io.BytesIO(data)) as source, av.open(buffer, "w", format=container) as output:
        stream = output.add_stream_from_template(source.streams.video[0])
        for packet in [each for each in source.demux(video=0) if each.size][keep]:
            ticks = round(shift / packet.time_base)
            packet.pts, packet.dts, packet.stream = packet.pts + ticks, packet.dts + ticks, stream
            output.mux(packet)
    return buffer.getvalue()


@functools.cache
def decoded(data):
    """Every frame, by decoding the whole file in order and converting with FFmpeg."""
    with av.open(io.BytesIO(data)) as container:
        frames = container.decode(video=0)
        return np.stack([np.rot90(each.to_ndarray(format="rgb24"), each.rotation // 90) for each in frames])
