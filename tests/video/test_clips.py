"""Clips in pipelines, against the same pipeline on each decoded frame."""

import collections
import io
import pickle

import av
import numpy as np
import pytest

import pixfeed as pf
from tests.support import textured
from tests.video.making import decoded, video_bytes

DATA = video_bytes()
STEPS = {
    "nothing": [],
    "crop at odd places": [pf.Crop((3, 5, 70, 60)), pf.RandomFlip()],
    "resized crop": [pf.RandomResizedCrop((24, 30)), pf.RandomFlip(), pf.Normalize()],
    "policy": [pf.RandomCrop(40), pf.RandAugment(), pf.Normalize(), pf.RandomErasing(1.0)],
    "colour and warp": [pf.ColorJitter(0.4, 0.4, 0.4, 0.1), pf.RandomRotation(30), pf.Letterbox(48)],
    "own function": [pf.Apply(lambda image, _: 255 - image, moves_pixels=False), pf.Resize(20)],
}


def framewise(steps, frames, seed=0, **options):
    return np.stack([pf.Pipeline(steps, **options)(frame, seed=seed) for frame in frames])


def numbers_of(clip, data=DATA):
    """Which frames a (frames, height, width, 3) clip has."""
    places = {frame.tobytes(): number for number, frame in enumerate(decoded(data))}
    return [places[frame.tobytes()] for frame in clip]


@pytest.mark.parametrize("name", STEPS)
@pytest.mark.parametrize("turn", [None, (90, False), (180, False), (270, False)])
def test_every_frame_gets_the_same_draws(name, turn):
    data, indices = video_bytes(count=6, size=(80, 80), turn=turn), [4, 0, 4, 2]
    for seed in range(3):
        expected = framewise(STEPS[name], decoded(data)[indices], seed)
        np.testing.assert_array_equal(
            pf.Pipeline(STEPS[name])(pf.Frames(data, indices), seed=seed), expected, strict=True
        )


@pytest.mark.parametrize(
    "options",
    [{"output_channels": each} for each in ("L", "BGR", "native")]
    + [{"like": "opencv"}, {"like": "tensorflow"}, {"shrink_on_load": True}, {"value_range": (0, 127)}],
    ids=str,
)
@pytest.mark.parametrize("data", [DATA, video_bytes(count=6, pixels="yuv444p", turn=(90, False))], ids=["420", "444"])
def test_pipeline_options(options, data):
    steps = [pf.Resize((21, 33))]
    found = pf.Pipeline(steps, **options)(pf.Frames(data, [1, 3]), source_channels="BGR", source_layout="CHW")
    np.testing.assert_array_equal(found, framewise(steps, decoded(data)[[1, 3]], **options), strict=True)


def test_orientation_can_be_left_out():
    clip = pf.Pipeline(layout="THWC", orient=False)(pf.Video(video_bytes(count=6, turn=(90, False))))
    assert np.array_equal(clip, decoded(video_bytes(count=6)))


def test_layouts():
    frames = decoded(DATA)[[0, 24, 49]]
    for layout, axes in {"CHW": (0, 3, 1, 2), "TCHW": (0, 3, 1, 2), "CTHW": (3, 0, 1, 2), "THWC": (0, 1, 2, 3)}.items():
        pipe = pf.Pipeline([pf.UniformClip(3)], layout=layout)
        assert np.array_equal(pipe(DATA), frames.transpose(axes))
        assert np.array_equal(pipe.batch([DATA, DATA])[1], frames.transpose(axes))
        assert np.array_equal(pipe.restore(pipe.batch([DATA]))[0], frames)
        assert pipe.output_shape((64, 80)) == frames.transpose(axes).shape


def test_every_kind_of_clip(tmp_path):
    frames, pipe = decoded(DATA)[:12], pf.Pipeline([pf.CenterClip(3, stride=4), pf.Resize(16)])
    paths = [tmp_path / f"frame{number}.png" for number in range(12)]
    for path, frame in zip(paths, frames, strict=True):
        pf.write(path, frame)
    with av.open(io.BytesIO(DATA)) as container:
        av_frames = list(container.decode(video=0))[:12]
    expected = framewise([pf.Resize(16)], frames[[1, 5, 9]])
    for source in frames, list(frames), paths, tmp_path, av_frames, pf.Frames(pf.Video(DATA), slice(12)):
        assert np.array_equal(pipe(source), expected)
        assert np.array_equal(pipe.batch([source, source], threads=2)[1], expected)
    assert np.array_equal(pipe(frames.transpose(0, 3, 1, 2), source_layout="CHW"), expected)
    by_time = pickle.loads(pickle.dumps(pf.Frames(DATA, seconds=[1 / 30, 5 / 30, 0.31])))
    assert np.array_equal(pf.Pipeline([pf.Resize(16)])(by_time), expected)


def test_camera_frames_are_pictures():
    planes = textured(96, 80, 1)[:, :, 0]
    frame, pipe = av.VideoFrame.from_ndarray(planes, format="yuv420p"), pf.Pipeline(STEPS["resized crop"])
    for source in frame, pf.YUVFrame(planes, "I420"):
        rgb = pf.read(source)
        assert np.array_equal(rgb, pf.YUVFrame(planes, "I420").to_rgb())
        assert np.array_equal(pipe.batch([source] * 3, seed=1), pipe.batch([rgb] * 3, seed=1))
    with pytest.raises(pf.LimitError):
        pf.Pipeline(max_pixels=100)(frame)


def test_a_stream_may_reuse_its_camera_buffer():
    def camera(buffer):
        for level in 40, 90, 200:
            buffer[:8] = level
            yield pf.YUVFrame(buffer, "NV12", full_range=True)

    batches = pf.Pipeline().stream(camera(np.full((12, 8), 128, np.uint8)), batch_size=3)
    assert next(batches).images[:, 0, 0, 0].tolist() == [40, 90, 200]


@pytest.mark.parametrize(
    ("step", "count", "expected"),
    [
        (pf.CenterClip(4, stride=5), 50, [17, 22, 27, 32]),
        (pf.UniformClip(4), 50, [0, 16, 32, 49]),
        (pf.UniformClip(1), 50, [0]),
        (pf.CenterClip(4, stride=2), 6, [0, 2, 4, 5]),
        (pf.RandomClip(8), 6, [0, 1, 2, 3, 4, 5, 5, 5]),
        (pf.UniformClip(11), 6, [0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5]),
    ],
    ids=str,
)
def test_which_frames_a_step_takes(step, count, expected):
    pipe, data = pf.Pipeline([step], layout="THWC"), video_bytes(count=count)
    assert numbers_of(pipe(data), data) == expected
    assert pf.Pipeline.from_json(pipe.to_json()) == pickle.loads(pickle.dumps(pipe)) == pipe


def test_random_starts_are_uniform_and_follow_the_seed():
    pipe, frames = pf.Pipeline([pf.RandomClip(3, stride=3)]), np.arange(10, dtype=np.uint8).reshape(10, 1, 1, 1)
    clips = pipe.batch([frames] * 400, seed=0)[:, :, 0, 0, 0]
    counts = collections.Counter(map(tuple, clips.tolist()))
    assert sorted(counts) == [(start, start + 3, start + 6) for start in range(4)]
    assert min(counts.values()) > 70
    assert np.array_equal(pipe.batch([frames] * 400, seed=0, threads=1)[:, :, 0, 0, 0], clips)
    assert not np.array_equal(pipe.batch([frames] * 400, seed=1)[:, :, 0, 0, 0], clips)


def test_views_of_one_video_choose_their_own_frames():
    views = pf.Views([pf.Pipeline([step], layout="THWC") for step in (pf.UniformClip(2), *[pf.RandomClip(1)] * 4)])
    whole, *others = map(numbers_of, views(DATA, seed=0))
    assert whole == [0, 49]
    assert len(set(map(tuple, others))) > 1


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: pf.Pipeline([pf.Resize(8), pf.RandomClip(2)]), ValueError, "RandomClip must be the first step"),
        (lambda: pf.Pipeline([pf.RandomApply([pf.UniformClip(2)])]), ValueError, "first step"),
        (lambda: pf.RandomClip(0), ValueError, "frames must be at least 1"),
        (lambda: pf.Frames(DATA, [0], seconds=[0]), ValueError, "not both"),
        (lambda: pf.Frames(DATA, []), ValueError, "at least one frame"),
        (lambda: pf.Frames(textured(4, 4)), ValueError, r"\(frames, height, width, channels\)"),
        (lambda: pf.Pipeline().batch([pf.Frames(DATA, [50])], on_error="skip"), IndexError, "50 frames"),
        (lambda: pf.Pipeline().batch([DATA], on_error="raise"), pf.DecodeError, "clip step"),
        (lambda: pf.Pipeline()(pf.Frames([textured(4, 4)], seconds=[0])), ValueError, "seconds are for a video"),
        (lambda: pf.Pipeline()(pf.Frames([textured(4, 4), textured(4, 5)])), ValueError, "size"),
        (lambda: pf.Pipeline().batch([pf.Frames(DATA, [0]), pf.Frames(DATA, [0, 1])]), ValueError, "one shape"),
        (lambda: pf.Pipeline([pf.UniformClip(2**30)])(DATA), pf.LimitError, "limit of 65536"),
        (lambda: pf.Pipeline([pf.UniformClip(4)], max_pixels=20000)(DATA), pf.LimitError, "4 frames of 5120"),
        (lambda: pf.Pipeline([pf.UniformClip(4)], max_pixels=20000)(decoded(DATA)), pf.LimitError, "4 frames of 5120"),
        (lambda: pf.Pipeline([pf.UniformClip(2)], containers=["JPEG"])(DATA), pf.DecodeError, "containers"),
    ],
)
def test_errors(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_aligned_clips_take_the_same_frames():
    pair = pf.Aligned([pf.RandomClip(3, stride=2), pf.RandomCrop(20)], {"a": pf.Pipeline(), "b": pf.Pipeline()})
    clips = pf.Aligned.from_json(pair.to_json()).batch([{"a": DATA, "b": decoded(DATA)}] * 4, seed=0)
    assert clips["a"].shape == (4, 3, 3, 20, 20)
    assert np.array_equal(clips["a"], clips["b"])


@pytest.mark.parametrize(("layout", "axis"), [("TCHW", 1), ("CTHW", 2), ("THWC", 1)])
@pytest.mark.parametrize("mix", [pf.Mix(classes=4, mixup=0, cutmix=1), pf.Mix(classes=4, mixup=1, cutmix=0)])
def test_mixing_treats_every_frame_alike(layout, axis, mix):
    def mixed(sources, layout):
        pipe = pf.Pipeline([pf.Normalize()], layout=layout)
        return next(iter(pf.Loader([*zip(sources, range(4), strict=True)], pipe, batch_size=4, mix=mix, seed=1)))[0]

    clips = mixed([pf.Frames(DATA, [start, start + 5]) for start in (0, 10, 20, 30)], layout)
    assert np.array_equal(clips.take(1, axis), mixed(decoded(DATA)[5:45:10], layout.replace("T", "")))


def test_buckets_go_by_a_videos_upright_shape():
    videos = [(video_bytes(count=6, turn=turn), 0) for turn in (None, (90, False))] * 2
    pipe = pf.Pipeline([pf.UniformClip(2), pf.Buckets([(16, 24), (24, 16)])])
    assert {clips.shape for clips, _ in pf.Loader(videos, pipe, batch_size=2)} == {(2, 2, 3, 16, 24), (2, 2, 3, 24, 16)}


@pytest.mark.frameworks
def test_uniform_clips_are_torchvisions():
    import torch
    from torchvision.transforms import v2

    for count, frames in np.random.default_rng(0).integers(1, (400, 70), (300, 2)).tolist():
        video = torch.arange(count, dtype=torch.float32).reshape(-1, 1, 1, 1)
        expected = v2.UniformTemporalSubsample(frames)(video).ravel().tolist()
        assert pf.UniformClip(frames)._choose(count, 0) == expected
