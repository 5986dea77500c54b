"""pf.Video against decoding the whole file in order."""

import concurrent.futures
import io
import os
import pickle
import struct
from fractions import Fraction

import numpy as np
import psutil
import pytest

import pixfeed as pf
from pixfeed.video.container import Container
from tests.video.making import decoded, remuxed, video_bytes

UNEVEN = tuple(np.cumsum(np.random.default_rng(0).integers(1, 5, 50)).tolist())


def with_edits(data, edits):
    """An MP4 whose header comes last, with another edit list: (length in ms, start in the track's ticks)."""
    start = data.rindex(b"elst") - 4
    box = b"".join(struct.pack(">IiI", length, at, 1 << 16) for length, at in edits)
    box = struct.pack(">I4sII", 16 + len(box), b"elst", 0, len(edits)) + box
    old = int.from_bytes(data[start : start + 4])
    result = bytearray(data[:start] + box + data[start + old :])
    for parent in b"moov", b"trak", b"edts":
        at = data.rindex(parent) - 4
        struct.pack_into(">I", result, at, int.from_bytes(data[at : at + 4]) + len(box) - old)
    return bytes(result)


def with_frame_count(avi, count):
    result = bytearray(avi)
    struct.pack_into("<I", result, avi.index(b"avih") + 24, count)
    struct.pack_into("<I", result, avi.index(b"strh") + 40, count)
    return bytes(result)


CONTAINERS = {
    "h264": "mp4 mov matroska avi mpegts flv",
    "h264-open": "mp4 matroska avi mpegts",
    "h264-plain": "mp4 avi",
    "h264-refresh": "mp4 mpegts",
    "h264-interlaced": "mp4 mpegts",
    "hevc": "mp4 matroska mpegts",
    "vp8": "webm",
    "vp9": "webm mp4",
    "av1": "mp4 webm",
    "mpeg4": "mp4 avi matroska mpegts",
    "mpeg4-plain": "avi",
    "mpeg2": "mpegts mpeg",
    "wmv2": "asf",
}
FILES = {
    f"{codec} in {container}": lambda codec=codec, container=container: video_bytes(codec, container)
    for codec, containers in CONTAINERS.items()
    for container in containers.split()
} | {
    "uneven mp4": lambda: video_bytes(times=UNEVEN),
    "uneven plain mp4": lambda: video_bytes("h264-plain", times=UNEVEN),
    "uneven matroska": lambda: video_bytes("h264", "matroska", times=UNEVEN),
    "uneven avi": lambda: video_bytes("mpeg4-plain", "avi", times=UNEVEN),
    "late mp4": lambda: remuxed(video_bytes(), "mp4", shift=5),
    "late matroska": lambda: remuxed(video_bytes(), "matroska", shift=5),
    "clock that wraps": lambda: remuxed(video_bytes(), "mpegts", shift=2**33 / 90000 - 1),
    "edit list": lambda: remuxed(video_bytes(), "mp4", shift=-7 / 30),
    "edit list, open groups": lambda: remuxed(video_bytes("hevc"), "mp4", shift=-17 / 30),
    "edit list that ends early": lambda: with_edits(video_bytes(), [(700, 1024)]),
    "edits out of order": lambda: with_edits(video_bytes(), [(500, 1024 + 512 * 28), (600, 1024 + 512 * 3)]),
    "fragments": lambda: video_bytes(flags="frag_keyframe+empty_moov"),
    "fragments after a header": lambda: video_bytes(count=90, flags="frag_keyframe"),
    "dash": lambda: video_bytes(count=90, flags="dash+frag_keyframe"),
    "too high a count": lambda: with_frame_count(video_bytes("mpeg4", "avi"), 80),
    "no count": lambda: with_frame_count(video_bytes("mpeg4", "avi"), 0),
    "starts inside a group": lambda: remuxed(video_bytes("h264", "mpegts"), "mpegts", keep=slice(5, None)),
    "starts at an open group": lambda: remuxed(video_bytes("hevc"), "matroska", keep=slice(13, None)),
    "starts at an open group, mp4": lambda: remuxed(video_bytes("h264-open", count=70), "mp4", keep=slice(13, None)),
    "ends between reordered frames": lambda: remuxed(video_bytes(), "mp4", keep=slice(42)),
    "two recordings": lambda: video_bytes("h264", "mpegts") + video_bytes("h264", "mpegts", seed=1),
    "with sound": lambda: video_bytes(sound=True),
    "with sound, mpegts": lambda: video_bytes("h264", "mpegts", sound=True),
    "one frame": lambda: video_bytes(count=1),
    "mjpeg": lambda: video_bytes("mjpeg", "avi", 6, pixels="yuvj420p"),
    "4:4:4": lambda: video_bytes(count=6, pixels="yuv444p"),
    "10 bits": lambda: video_bytes("hevc", count=6, pixels="yuv420p10le"),
    "odd width": lambda: video_bytes("vp9", "webm", 6, size=(64, 75)),
    "odd height": lambda: video_bytes("vp9", "webm", 6, size=(63, 75)),
    "bt709": lambda: video_bytes(count=6, colours=(("colorspace", "bt709"),)),
    "full range": lambda: video_bytes("vp9", "webm", 6, colours=(("color_range", "pc"),)),
    **{f"turned {turn}": lambda turn=turn: video_bytes(count=6, turn=(turn, False)) for turn in (90, 180, 270)},
}


@pytest.mark.parametrize("name", FILES)
def test_frames_equal_decoding_in_order(name):
    data = FILES[name]()
    expected, video = decoded(data), pf.Video(data)
    assert (len(video), video.height, video.width, 3) == expected.shape
    rng = np.random.default_rng(0)
    for index in [*reversed(range(len(video))), *range(len(video)), *rng.integers(len(video), size=20)]:
        assert np.array_equal(video[index], expected[index]), index
    for indices in [slice(None), slice(1, None, 4), slice(None, None, -3), *rng.integers(len(video), size=(6, 5))]:
        assert np.array_equal(video[indices], expected[indices]), indices
    assert np.array_equal(video.at(video.seconds), expected)


def test_a_mirrored_video_is_shown_mirrored():
    plain = decoded(video_bytes(count=6))
    assert np.array_equal(pf.Video(video_bytes(count=6, turn=(0, True)))[:], plain[:, :, ::-1])
    assert np.array_equal(pf.Video(video_bytes(count=6, turn=(90, True)))[:], np.rot90(plain, 1, (1, 2))[:, :, ::-1])


@pytest.mark.parametrize("container", ["mp4", "matroska", "mpegts", "avi"])
@pytest.mark.parametrize("rate", [30, Fraction(30000, 1001)])
def test_times(container, rate):
    data = video_bytes("h264", container, rate=rate)
    video, exact = pf.Video(data), np.arange(50) / float(rate)
    assert (video.codec, video.fps, video.duration) == ("h264", pytest.approx(rate), pytest.approx(50 / rate))
    np.testing.assert_allclose(video.seconds, exact, atol=6e-4)
    for times in exact, exact.astype(np.float32), exact.round(4), exact + 0.03:
        assert np.array_equal(video.at(times), decoded(data))
    assert np.array_equal(video.at(0.51), decoded(data)[15])


def test_uneven_times():
    video = pf.Video(video_bytes(times=UNEVEN))
    np.testing.assert_allclose(video.seconds, (np.array(UNEVEN) - UNEVEN[0]) / 30)
    assert np.array_equal(video.at(video.seconds[1:] - 0.002), video[:-1])


@pytest.mark.parametrize(
    ("read", "error", "message"),
    [
        (lambda video: video[50], IndexError, "index 50 is out of range.*50 frames"),
        (lambda video: video[[0, -51]], IndexError, "index -51"),
        (lambda video: video[0.5], TypeError, "indices must be an integer"),
        (lambda video: video[[True]], TypeError, "indices must be an integer"),
        (lambda video: video.at(2), ValueError, "seconds must be at least 0 and under 1.66667"),
        (lambda video: video.at([-0.1]), ValueError, "seconds must be at least 0"),
        (lambda video: video.at([float("nan")]), ValueError, "seconds must be finite"),
        (lambda video: pf.Video(np.zeros((2, 4, 4, 3))), TypeError, "source must be a video's path"),
    ],
)
def test_mistakes_are_not_decode_errors(read, error, message):
    with pytest.raises(error, match=message) as caught:
        read(pf.Video(video_bytes()))
    assert not isinstance(caught.value, pf.DecodeError)


def test_every_kind_of_source(tmp_path):
    data = video_bytes()
    (path := tmp_path / "a b:c%d.mp4").write_bytes(data)
    unseekable = type("Stream", (), {"read": io.BytesIO(data).read})()
    with open(path, "rb") as file:
        for source in path, str(path), bytearray(data), memoryview(data), file, unseekable, {"bytes": data}:
            assert np.array_equal(pf.Video(source)[[30, 2]], decoded(data)[[30, 2]])
        assert not file.closed
    assert np.array_equal(pickle.loads(pickle.dumps(pf.Video(path)))[7], decoded(data)[7])
    assert pf.Video(path)[[]].shape == (0, 64, 80, 3)


@pytest.fixture
def decoded_frames(monkeypatch):
    """The frames that FFmpeg has decoded so far."""
    frames, decode = [], Container.decode
    monkeypatch.setattr(Container, "decode", lambda *args: (frames.extend(new := decode(*args)), new)[1])
    return frames


def test_only_what_is_needed_is_decoded(decoded_frames):
    video = pf.Video(video_bytes(count=90))
    assert len(video) == 90
    assert not decoded_frames
    video[[1, 82]]
    assert len(decoded_frames) < 20
    decoded_frames.clear()
    assert len(list(video)) == len(decoded_frames) == 90


def test_open_files_are_bounded(tmp_path):
    before, videos = psutil.Process().num_fds(), []
    for number in range(80):
        (path := tmp_path / f"{number}.mp4").write_bytes(video_bytes(count=6))
        videos.append(pf.Video(path))
    for video in videos:
        assert np.array_equal(video[3], decoded(video_bytes(count=6))[3])
    assert psutil.Process().num_fds() <= before + 32


def test_a_rewritten_file_is_read_afresh(tmp_path):
    for data in video_bytes(), video_bytes(count=6):
        (tmp_path / "a.mp4").write_bytes(data)
        assert np.array_equal(pf.Video(tmp_path / "a.mp4")[:], decoded(data))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_threads_and_forks_share_a_video(tmp_path):
    (tmp_path / "a.mp4").write_bytes(data := video_bytes())
    order = np.random.default_rng(0).integers(50, size=60)
    for video in pf.Video(tmp_path / "a.mp4"), pf.Video(io.BytesIO(data)):
        with concurrent.futures.ThreadPoolExecutor(4) as pool:
            assert np.array_equal(list(pool.map(video.__getitem__, order)), decoded(data)[order])
        if (child := os.fork()) == 0:
            os._exit(not np.array_equal(video[order], decoded(data)[order]))
        assert np.array_equal(video[order], decoded(data)[order])
        assert os.waitpid(child, 0)[1] == 0


@pytest.mark.parametrize("container", ["mp4", "matroska", "avi"])
def test_a_title_that_is_not_utf8_does_not_matter(container):
    data = video_bytes("mpeg4", container, 5)
    latin = data.replace(b"a moving picture", "une vidéo animée".encode("latin-1"))
    assert latin != data
    np.testing.assert_array_equal(pf.Video(latin)[:], decoded(data))
