"""Samples of several pictures: Aligned, and Views over a dict."""

import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import pixfeed as pf
from tests.support import PILLOW_LIKE, encode, textured

BYTES, NATIVE = pf.Pipeline([], layout="HWC"), pf.Pipeline([], output_channels="native", layout="HWC")
FLIPS = [pf.RandomFlip(), pf.RandomFlip(direction="vertical")]
PAIR = pf.Aligned([pf.RandomCrop(12), *FLIPS], {"low": BYTES, "high": BYTES}, scales={"high": 4})


def enlarged(image, scale=4):
    return image.repeat(scale, -3).repeat(scale, -2)


def pair(seed=0, size=(20, 27)):
    low = textured(*size, seed=seed)
    return {"low": low, "high": enlarged(low)}


def saved(folder, count):
    samples = []
    for index in range(count):
        paths = {name: str(folder / f"{name}{index}.png") for name in ("low", "high")}
        for name, image in pair(index, (20 + index, 27)).items():
            pf.write(paths[name], image)
        samples.append((paths, index))
    return samples


@pytest.mark.parametrize(
    "steps",
    [
        [pf.RandomCrop(12), *FLIPS],
        [pf.Pad(3, fill=7), pf.RandomCrop(32, pad_if_needed=True, fill=9), pf.CenterCrop((15, 31))],
        [pf.Pad(2, mode="edge"), pf.RandomApply([pf.Crop((1, 2, 20, 17))]), pf.RandomZoomOut(fill=(1, 2, 3))],
    ],
)
def test_crops_at_a_scale_are_exact_and_the_first_is_as_it_would_be_alone(steps):
    aligned, source = pf.Aligned(steps, {"low": BYTES, "high": BYTES}, scales={"high": 4}), pair()
    for seed in range(20):
        result = aligned(source, seed=seed)
        np.testing.assert_array_equal(result["low"], BYTES.replace(steps=steps)(source["low"], seed=seed))
        np.testing.assert_array_equal(result["high"], enlarged(result["low"]))


def test_a_resize_at_a_scale_is_pillows():
    steps, high = [pf.RandomResizedCrop(10, interpolation="bicubic")], textured(60, 90)
    aligned = pf.Aligned(steps, {"low": BYTES, "high": BYTES}, scales={"high": 3}, like=PILLOW_LIKE)
    result, geometry = aligned({"low": textured(20, 30), "high": high}, seed=5, return_geometry=True)
    box = tuple(3 * round(each) for each in geometry["low"].boxes_to_source([[0, 0, 10, 10]])[0])
    np.testing.assert_array_equal(result["high"], Image.fromarray(high).crop(box).resize((30, 30), Image.BICUBIC))
    assert aligned.output_shape((20, 30)) == {"low": (10, 10, 3), "high": (30, 30, 3)}


def test_a_warp_at_a_scale_moves_points_alike():
    steps = [pf.RandomAffine(30, translate=(0.2, 0.2), scale=(0.7, 1.3)), pf.RandomRotation(20, expand=True)]
    aligned = pf.Aligned(steps, {"low": BYTES, "high": BYTES}, scales={"high": 4})
    _, geometry = aligned(pair(), seed=1, return_geometry=True)
    points = np.array([[3.0, 4.0], [20.5, 11.0]])
    np.testing.assert_allclose(
        geometry["high"].points_to_output(4 * points), 4 * geometry["low"].points_to_output(points)
    )


def test_depth_keeps_its_own_filter_fill_and_dtype_and_the_image_its_own_colours():
    steps = [pf.RandomResizedCrop(16), pf.Pad(2, fill=(1, 2, 3)), pf.RandomFlip()]
    colours = [pf.ColorJitter(0.5, 0.5), pf.Normalize()]
    entries = {"image": pf.Pipeline(colours), "depth": NATIVE}
    aligned = pf.Aligned(steps, entries, interpolation={"depth": "nearest"}, fill={"depth": -1})
    image, depth = textured(30, 40), textured(30, 40, 1).astype(np.float32) / 7
    result, geometry = aligned(
        {"image": encode(image), "depth": pf.encode(depth, "TIFF")}, seed=3, return_geometry=True
    )
    np.testing.assert_array_equal(result["image"], pf.Pipeline([*steps, *colours])(image, seed=3))
    np.testing.assert_array_equal(result["depth"], geometry["image"].mask_to_output(depth, fill=-1))


def test_each_entry_draws_its_own_colours():
    jitter = BYTES.replace(steps=[pf.ColorJitter(0.9)])
    result = pf.Aligned(FLIPS, {"a": jitter, "b": jitter})(dict.fromkeys("ab", textured(9, 9)), seed=0)
    assert not np.array_equal(result["a"], result["b"])


def test_a_target_follows_the_first_entry_and_steps_may_draw_from_it():
    steps, target = [pf.RandomIoUCrop(), pf.RandomFlip()], pf.Target(boxes=[(4, 5, 15, 16)], labels=[1])
    aligned = pf.Aligned(steps, {"low": BYTES, "high": BYTES}, scales={"high": 4})
    for seed in range(10):
        images, moved = aligned.transform(pair(), target, seed)
        np.testing.assert_array_equal(moved.boxes, pf.Pipeline(steps).transform(pair()["low"], target, seed)[1].boxes)
        np.testing.assert_array_equal(images["high"], enlarged(images["low"]))
    ((_, targets),) = pf.Loader([(pair(), target)] * 2, aligned, batch_size=2, pad_to_multiple=1)
    assert [type(each) for each in targets] == [pf.Target] * 2


def test_batch_stream_and_the_loader_agree_with_and_without_the_cache(tmp_path):
    samples = saved(tmp_path, 7)
    sources = [source for source, _ in samples]
    expected = PAIR.batch(sources, seed=4)
    np.testing.assert_array_equal(expected["high"], enlarged(expected["low"]))
    np.testing.assert_equal(next(PAIR.stream(iter(sources), batch_size=7, seed=4, threads=3)).images, expected)
    for cache_bytes in 0, 20_000, 10**7:
        loader = pf.Loader(samples, PAIR, batch_size=7, seed=4, cache_bytes=cache_bytes)
        list(loader)
        if cache_bytes == 10**7:
            for path in tmp_path.iterdir():
                path.write_bytes(b"")
        loader.set_epoch(0)
        np.testing.assert_equal(next(iter(loader)), (expected, np.arange(7)))


def test_the_loader_resumes_and_takes_rows(tmp_path):
    rows = [{**source, "label": label} for source, label in saved(tmp_path, 9)]
    first, second = (pf.Loader(rows, PAIR, batch_size=2, shuffle=True, threads=threads) for threads in (1, 3))
    batches = iter(first)
    next(batches)
    second.load_state_dict(first.state_dict())
    np.testing.assert_equal(list(second), list(batches))


def test_padded_batches_keep_the_scale():
    whole = pf.Aligned([], {"low": BYTES, "high": BYTES}, scales={"high": 4})
    batch = whole.batch([pair(0, (9, 20)), pair(1, (17, 5))], pad_to_multiple=8)
    assert batch["low"].shape == (2, 24, 24, 3)
    np.testing.assert_array_equal(batch["high"], enlarged(batch["low"]))


def test_one_bad_file_drops_its_whole_sample_and_is_named(tmp_path):
    samples = saved(tmp_path, 3)
    (tmp_path / "high1.png").write_bytes(b"junk")
    loader = pf.Loader(samples, PAIR, batch_size=3, on_error="skip")
    ((images, labels),) = loader
    assert (labels.tolist(), len(images["low"]), len(images["high"])) == ([0, 2], 2, 2)
    assert loader.skipped[0].name.endswith("high1.png")


def test_sizes_that_disagree_are_never_skipped():
    with pytest.raises(ValueError, match=r"'low' is \(20, 27\) and 'high' is \(80, 107\).*scales") as caught:
        PAIR.batch([pair() | {"high": textured(80, 107)}], on_error="skip")
    assert not isinstance(caught.value, pf.DecodeError)


@pytest.mark.parametrize(
    ("steps", "own", "options", "message"),
    [
        ([pf.ColorJitter(0.5)], [], {}, "only move pixels"),
        ([pf.Normalize()], [], {}, "only move pixels"),
        ([pf.Apply(lambda image, rng: image)], [], {}, "only move pixels"),
        ([], [pf.RandomFlip()], {}, "drift apart"),
        ([], [], {"scales": {"a": 2}}, "smallest picture first"),
        ([], [], {"scales": {"c": 2}}, "each name in scales"),
        ([], [], {"interpolation": {"b": "smooth"}}, r"interpolation\['b'\]"),
    ],
)
def test_mistakes_are_found_at_once(steps, own, options, message):
    with pytest.raises(ValueError, match=message):
        pf.Aligned(steps, {"a": BYTES, "b": pf.Pipeline(own)}, **options)


@pytest.mark.parametrize(("source", "message"), [({"low": b""}, "lacks .'high'."), (b"", "must be a dict")])
def test_a_source_must_have_every_entry(source, message):
    with pytest.raises((ValueError, TypeError), match=message):
        PAIR.batch([source], on_error="skip")


CROP = BYTES.replace(steps=[pf.RandomCrop(8)])
CAMERAS = pf.Views({"left": CROP, "wrist": CROP})


@pytest.mark.parametrize("group", [PAIR, CAMERAS, pf.Views([CROP, NATIVE.replace(output_channels="RGB")])])
def test_json_and_pickles(group):
    assert type(group).from_json(group.to_json()) == pickle.loads(pickle.dumps(group)) == group
    assert b"pixfeed." not in pickle.dumps(group)
    with pytest.raises(ValueError, match=f"{type(group).__name__}.from_json"):
        pf.Pipeline.from_json(group.to_json())


def test_views_over_a_dict_take_their_own_entry_and_draws():
    left, wrist = textured(20, 30), textured(15, 11)
    result, listed = CAMERAS({"left": left, "wrist": encode(wrist), "other": 0}, seed=2), pf.Views([CROP, CROP])
    np.testing.assert_equal(result, {"left": listed(left, seed=2)[0], "wrist": listed(wrist, seed=2)[1]})
    np.testing.assert_equal(list(CAMERAS(encode(left), seed=2).values()), listed(left, seed=2))
    with pytest.raises(ValueError, match="use Aligned"):
        CAMERAS.transform({"left": left, "wrist": wrist}, pf.Target())


def test_apply_may_change_the_target_between_other_moves():
    def cut(image, target, rng):
        np.testing.assert_array_equal(target.boxes, [(2, 4, 10, 12), (20, 20, 30, 30)])
        return image[4:, 2:], pf.Target(boxes=target.boxes[:1] - (2, 4, 2, 4), labels=target.labels[:1])

    pipe = pf.Pipeline([pf.Resize((40, 60)), pf.Apply(cut, target=True), pf.Flip(), pf.SanitizeBoundingBoxes()])
    target = pf.Target(boxes=[(1, 2, 5, 6), (10, 10, 15, 15)], labels=[7, 8])
    ((images, (moved,)),) = pf.Loader([(textured(20, 30), target)], pipe, batch_size=1, pad_to_multiple=32)
    assert (images.shape, moved.size, moved.source_size) == ((1, 3, 64, 64), (36, 58), (20, 30))
    assert (moved.boxes.tolist(), moved.labels.tolist(), len(target)) == ([[50, 0, 58, 8]], [7], 2)


def test_apply_with_a_target_gets_an_empty_one_without_and_must_return_one():
    assert pf.Pipeline([pf.Apply(lambda image, target, rng: (image[len(target) :], target), target=True)])(
        textured(5, 6)
    ).shape == (3, 5, 6)
    with pytest.raises(TypeError, match=r"must return \(image, Target\)"):
        pf.Pipeline([pf.Apply(lambda image, target, rng: image, target=True)])(textured(5, 6))


@pytest.mark.frameworks
def test_the_example_learns():
    example = Path(__file__).parents[2] / "examples/train_super_resolution.py"
    output = subprocess.run([sys.executable, example], capture_output=True, text=True, check=True).stdout
    first, *_, last = (float(line.split()[-1]) for line in output.splitlines())
    assert last < first / 2


def test_at_a_scale_each_step_inside_another_keeps_its_own_filter_and_fill():
    steps = [pf.Pad(1, fill=7), pf.RandomRotation((5, 5)), pf.Resize(11, interpolation="bicubic"), pf.Pad(2, fill=200)]
    flat, nested = (
        pf.Aligned(each, {"low": BYTES, "high": BYTES}, scales={"high": 4})(pair(), seed=0)
        for each in (steps, [pf.RandomApply([pf.RandomChoice([steps])], p=1)])
    )
    np.testing.assert_equal(nested, flat)


def test_each_view_is_cached_at_the_scale_that_its_own_draws_ask_for():
    pipe = pf.Pipeline([pf.RandomResizedCrop(16, scale=(0.01, 1))], shrink_on_load=True)
    views, data = pf.Views({"left": pipe, "right": pipe}), encode(textured(256, 320), "JPEG")
    rows = [{"left": data, "right": data}] * 16
    plain, cached = (list(pf.Loader(rows, views, batch_size=16, seed=1, cache_bytes=size)) for size in (0, 2**26))
    np.testing.assert_equal(cached, plain)


def test_a_null_picture_fills_its_sample():
    sources = [pair(), {**pair(), "high": None}, None]
    for batch in PAIR.batch(sources, on_error="fill"), *PAIR.stream(iter(sources), batch_size=3, on_error="fill"):
        assert batch.ok.tolist() == [True, False, False]


def test_only_the_first_entry_may_take_the_target():
    takes = pf.Pipeline([pf.Apply(lambda image, target, rng: (image, target), target=True)])
    with pytest.raises(ValueError, match="first entry, 'image', but a step of 'depth'"):
        pf.Aligned([], {"image": takes, "depth": takes})


def test_an_entry_may_be_a_hub_image_whose_path_is_a_path_object(tmp_path):
    ((paths, _),) = saved(tmp_path, 1)
    images = {name: {"bytes": None, "path": Path(path)} for name, path in paths.items()}
    np.testing.assert_equal(PAIR(images, seed=0), PAIR(paths, seed=0))


def test_out_is_refused_where_there_are_several_arrays():
    out = np.empty((1, 12, 12, 3), np.uint8)
    for call in lambda: PAIR(pair(), out=out[0]), lambda: pf.Views([BYTES]).batch([out[0]], out=out):
        with pytest.raises(TypeError, match="out is for the one array"):
            call()


@pytest.mark.parametrize(("orientation", "size"), [(3, (20, 27)), (6, (20, 20))])
def test_a_turn_that_only_one_file_asks_for_must_be_settled_where_sizes_cannot(orientation, size):
    stored, exif = textured(*size), Image.Exif()
    exif[0x0112] = orientation
    source = {"image": encode(stored, exif=exif), "depth": encode(stored)}
    with pytest.raises(ValueError, match=f"'image' has the EXIF orientation {orientation}.*orient=False"):
        pf.Aligned(FLIPS, {"image": BYTES, "depth": BYTES})(source)
    for pipe, depth in (BYTES.replace(orient=False), stored), (BYTES.replace(orient=True), BYTES(source["image"])):
        result = pf.Aligned(FLIPS, {"image": pipe, "depth": BYTES})({**source, "depth": depth})
        assert np.array_equal(*result.values())
    alike = pf.Aligned(FLIPS, {"image": BYTES, "depth": BYTES})(dict.fromkeys(source, source["image"]))
    assert np.array_equal(*alike.values())


def test_a_subclass_is_stored_as_its_base():
    class Twice(pf.Views):
        def __init__(self, pipe):
            super().__init__([pipe, pipe])

    views = Twice(BYTES)
    assert pickle.loads(pickle.dumps(views)) == pf.Views.from_json(views.to_json()) == pf.Views([BYTES, BYTES])
