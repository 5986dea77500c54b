"""The native route for the usual training steps must give what the pipeline itself gives."""

import os
import threading
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import pixfeed as pf
from pixfeed.data.rendering import Renderer
from pixfeed.data.shortcut import Shortcut
from pixfeed.io.native import open_native
from tests.support import encode, textured

NORMALIZE = pf.Normalize(0.4, 0.3)


def jpeg(height, width, channels=3, orientation=1, **options):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return encode(textured(height, width, channels), "JPEG", exif=exif, **options)


FILES = [
    *(jpeg(70 + 9 * turn, 45, orientation=turn, subsampling=turn % 3) for turn in range(1, 9)),
    *(jpeg(*size) for size in [(1, 1), (3, 200), (200, 40), (9, 9), (50, 60, 1)]),
    jpeg(40, 50, progressive=True),
    encode(textured(40, 50, 4)),
]


@pytest.fixture
def ordinary(monkeypatch):
    """The indices of the samples that took the ordinary route."""
    indices, render = [], Renderer._render_source

    def recording(self, source, index, *arguments):
        indices.append(index)
        return render(self, source, index, *arguments)

    monkeypatch.setattr(Renderer, "_render_source", recording)
    return indices


def assert_equals_the_pipeline(sources, pipe, seed=0, **options):
    loader = pf.Loader([(source, 0) for source in sources], pipe, batch_size=len(sources), seed=seed, **options)
    expected = pipe.batch(sources, seed=seed)
    for _ in range(2):
        loader.set_epoch(0)
        ((images, _),) = loader
        np.testing.assert_array_equal(images, expected, strict=True)


@settings(max_examples=150)
@given(
    crop=st.builds(
        pf.RandomResizedCrop,
        st.sampled_from([1, 8, 9, (12, 40), (100, 7)]),
        scale=st.sampled_from([(0.08, 1), (0, 0.01), (0.9, 1), (0.5, 3)]),
        ratio=st.sampled_from([(3 / 4, 4 / 3), (1, 1), (0.1, 8)]),
        interpolation=st.sampled_from(["bilinear", "bicubic", "nearest", "lanczos"]),
    ),
    rest=st.sampled_from([[], [pf.RandomFlip(0)], [pf.RandomFlip(), NORMALIZE], [NORMALIZE, pf.RandomFlip(0.9)]]),
    options=st.fixed_dictionaries(
        {
            "like": st.sampled_from(["pillow", "pillow-12", "torch"]),
            "layout": st.sampled_from(["CHW", "HWC"]),
            "output_channels": st.sampled_from(["RGB", "BGR", "L"]),
            "dtype": st.sampled_from([None, "float16", "float32", "float64"]),
            "orient": st.booleans(),
        }
    ),
    seed=st.integers(0, 2**70),
    cache_bytes=st.sampled_from([0, 10**7]),
)
def test_any_usual_pipeline_gives_the_same_bytes(crop, rest, options, seed, cache_bytes):
    pipe = pf.Pipeline([crop, *rest], **options)
    assert Shortcut.of(pipe)
    assert_equals_the_pipeline(FILES, pipe, seed, cache_bytes=cache_bytes)


def test_real_photos_give_the_same_bytes(corpus, augment):
    paths = sorted([*corpus.glob("photos/*"), *corpus.glob("orientation/*.jpg"), *corpus.glob("camera/*")])
    assert_equals_the_pipeline(paths, augment.replace(steps=[pf.RandomResizedCrop(224), *augment.steps[1:]]))


def test_regular_jpeg_takes_it_wherever_the_fast_decoder_runs(tmp_path, augment, ordinary, isa):
    (path := tmp_path / os.fsdecode(b"caf\xe9.jpg")).write_bytes(FILES[0])
    assert_equals_the_pipeline([path, str(path), FILES[0], FILES[-2], FILES[-1]], augment)
    assert set(ordinary) == ({4} if open_native(FILES[0]) else {0, 1, 2, 3, 4})


def test_cached_pixels_take_it(augment, ordinary):
    assert_equals_the_pipeline(FILES[-3:], augment, cache_bytes=10**6)
    assert sorted(ordinary) == [0, 1, 2]


def test_turning_the_fast_decoder_off_applies_here_too(augment, ordinary, monkeypatch):
    monkeypatch.setenv("PIXFEED_FAST_JPEG", "0")
    assert_equals_the_pipeline(FILES[:1], augment)
    assert ordinary == [0, 0]


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (FILES[0][:-40], {}, "cut short"),
        (FILES[0], {"max_pixels": 1000}, "limit|max_pixels"),
        (FILES[11], {"max_pixels": 100}, "limit|max_pixels"),
        (FILES[0], {"containers": ["PNG"]}, "containers"),
        ("missing.jpg", {}, "No such file"),
        (".", {}, "directory"),
        ("a\0.jpg", {}, "null"),
    ],
    ids=range(7),
)
def test_faults_and_limits_are_still_errors(augment, source, options, message):
    with pytest.raises(pf.DecodeError, match=message):
        list(pf.Loader([(source, 0)], augment.replace(**options), batch_size=1))


def test_a_pipe_is_read_only_once(tmp_path, augment):
    os.mkfifo(path := tmp_path / "pipe.png")
    threading.Thread(target=Path.write_bytes, args=(path, FILES[-1]), daemon=True).start()
    ((images, _),) = pf.Loader([(path, 0)], augment, batch_size=1)
    assert np.array_equal(images, augment.batch(FILES[-1:], seed=0))
