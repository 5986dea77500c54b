"""Cut and damaged files, limits, and files that refer to others."""

import io
import socket

import av
import numpy as np
import pytest

import pixfeed as pf
from pixfeed.video.container import Container
from tests.support import encode, textured
from tests.video.making import decoded, remuxed, video_bytes

KINDS = [("h264", "mp4"), ("h264", "matroska"), ("vp9", "webm"), ("mpeg4", "avi"), ("h264", "mpegts")]


@pytest.mark.parametrize("data", [*KINDS, "fragments"], ids=str)
def test_a_cut_file_is_refused(data, tmp_path):
    data = video_bytes(flags="frag_keyframe+empty_moov") if data == "fragments" else video_bytes(*data)
    for share in 0, 0.001, 0.1, 0.37, 0.6, 0.9:
        (tmp_path / "cut.video").write_bytes(data[: int(len(data) * share)])
        with pytest.raises(pf.DecodeError, match="cut.video"):
            pf.Video(tmp_path / "cut.video")


@pytest.mark.parametrize("kind", [*KINDS, ("hevc", "mp4"), ("av1", "mp4")], ids=str)
def test_lost_packets_give_an_error_and_never_another_frame(kind):
    data = video_bytes(*kind)
    with av.open(io.BytesIO(data)) as container:
        places = [packet.pos for packet in container.demux(video=0)]
    damaged = data[: places[26]] + bytes(places[29] - places[26]) + data[places[29] :]
    errors = 0
    for index, expected in enumerate(decoded(data)):
        try:
            assert np.array_equal(pf.Video(damaged)[index], expected), index
        except pf.DecodeError:
            errors += 1
    assert errors


@pytest.mark.parametrize("kind", [(c, k) for c in ("h264", "hevc") for k in ("mp4", "matroska", "mpegts")], ids=str)
def test_zeros_inside_a_frame_are_noticed(kind):
    data = video_bytes(*kind)
    with av.open(io.BytesIO(data)) as container:
        keyframes = [bytes(packet) for packet in container.demux(video=0) if packet.is_keyframe]
    # Transport streams cut a frame into pieces, so take bytes that lie together in the file.
    lost = next(piece for back in (300, 200) if (piece := keyframes[1][-back:][:40]) in data)
    video = pf.Video(data.replace(lost, bytes(40)))
    assert np.array_equal(video[:4], decoded(data)[:4])
    with pytest.raises(pf.DecodeError, match="overwritten with zeros"):
        video[18]


@pytest.mark.parametrize("codec", ["h264", "hevc"])
def test_zeros_that_pad_a_frame_are_no_damage(codec):
    data, padded = video_bytes(codec, "mpegts"), io.BytesIO()
    with av.open(io.BytesIO(data)) as source, av.open(padded, "w", format="mpegts") as output:
        stream = output.add_stream_from_template(source.streams.video[0])
        for packet in filter(lambda each: each.size, source.demux(video=0)):
            longer = av.Packet(bytes(packet) + bytes(64))
            longer.pts, longer.dts, longer.time_base, longer.stream = packet.pts, packet.dts, packet.time_base, stream
            output.mux(longer)
    for each in padded.getvalue(), remuxed(padded.getvalue(), "mp4"):
        assert np.array_equal(pf.Video(each)[:], decoded(data))


def test_changed_bytes_give_frames_or_a_decode_error():
    rng, outcomes = np.random.default_rng(0), set()
    for kind in KINDS * 12:
        data = np.frombuffer(video_bytes(*kind), np.uint8).copy()
        data[rng.integers(-1200, 1200, 6)] = rng.integers(256, size=6)
        try:
            outcomes.add(pf.Video(data.tobytes())[::7].ndim)
        except pf.DecodeError:
            outcomes.add("refused")
    assert outcomes == {4, "refused"}


@pytest.mark.parametrize("kind", KINDS, ids=str)
def test_limits_apply_before_decoding(kind, monkeypatch):
    monkeypatch.setattr(Container, "decode", lambda *_: pytest.fail("a frame was decoded"))
    with pytest.raises(pf.LimitError, match="64 high and 80 wide.*max_pixels=5000"):
        pf.Video(video_bytes(*kind), max_pixels=5000)
    with pytest.raises(pf.LimitError, match="320 high and 320 wide"):
        pf.Video(video_bytes(*kind, 1, size=(320, 320)), max_pixels=5000)
    with pytest.raises(pf.LimitError, match="4 frames of 5120 pixels.*max_pixels=20000"):
        pf.Video(video_bytes(*kind), max_pixels=20000)[:4]


def test_frames_that_change_size():
    data = video_bytes("h264", "mpegts", 6) + video_bytes("h264", "mpegts", 6, size=(32, 48))
    assert pf.Video(data)[8].shape == (32, 48, 3)
    with pytest.raises(pf.DecodeError, match=r"change from \(64, 80\) to \(32, 48\)"):
        pf.Video(data)[:]


def test_what_is_not_a_video(tmp_path):
    with pytest.raises(pf.DecodeError, match="not a video but a PNG image"):
        pf.Video(encode(textured(8, 8)))
    with pytest.raises(FileNotFoundError, match="absent.mp4"):
        pf.Video(tmp_path / "absent.mp4")
    with pytest.raises(pf.DecodeError, match="directory"):
        pf.Video(tmp_path)


def test_playlists_open_no_file_and_no_url(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "other.ts").write_bytes(video_bytes("h264", "mpegts"))
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/other.ts"
        playlist = "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n{}\n#EXT-X-ENDLIST\n".format
        texts = {
            "a.m3u8": playlist("other.ts"),
            "b.m3u8": playlist(url),
            "c.mp4": "ffconcat version 1.0\nfile other.ts",
        }
        for name, text in texts.items():
            (tmp_path / name).write_text(text)
        for source in *texts, url, "concat:other.ts|other.ts":
            with pytest.raises(pf.DecodeError):
                pf.Video(source)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
