"""The augmentation steps inside pipelines: replay, storage, geometry, threads and mistakes."""

import pickle
import zlib
from pathlib import Path

import numpy as np
import pytest

import pixfeed as pf
from pixfeed import Pipeline
from tests.steps.oracle import NORMALIZE, PILLOW, STEPS, on_pillow, replayed
from tests.support import encode, run_python, textured

IMAGE = textured(37, 52) // 4 * 3 + 20
SIZE = IMAGE.shape[:2]
NAMES = {name: getattr(pf, name) for name in pf.__all__}  # vars(pf) holds only those used so far
each_step = pytest.mark.parametrize("step", STEPS, ids=lambda step: type(step).__name__)
RECIPE = [
    pf.RandomResizedCrop(32, interpolation="bicubic"),
    pf.RandomFlip(),
    pf.TimmRandAugment("rand-m9-mstd0.5-inc1"),
    pf.RandomApply([pf.ColorJitter(0.4, 0.4, 0.4, 0.1)], p=0.8),
    NORMALIZE,
    pf.RandomErasing(value="random"),
]


def assert_replays(pipe, image=IMAGE, seeds=12):
    for seed in range(seeds):
        operations = pipe.operations(image.shape[:2], seed=seed)
        result = pipe(image, seed=seed)
        expected = result.transpose(1, 2, 0) if pipe.layout == "CHW" else result
        np.testing.assert_array_equal(replayed(operations, image), expected, f"{operations}", strict=True)


@each_step
def test_operations_replay_and_equal_pillow(step):
    pipe = Pipeline([step], layout="HWC")
    assert_replays(pipe)
    assert len({pipe(IMAGE, seed=seed).tobytes() for seed in range(12)}) > 1
    for seed in range(12):
        image = IMAGE
        for name, arguments in pipe.operations(SIZE, seed=seed):
            in_pillow = name in PILLOW and "kernel_size" not in arguments
            image = on_pillow(name, image, **arguments) if in_pillow else getattr(pf, name)(image, **arguments)
        np.testing.assert_array_equal(pipe(IMAGE, seed=seed), image)


@pytest.mark.parametrize("like", ["pillow", "torch", "opencv", "tensorflow", "stb", "hasktorch"])
@pytest.mark.parametrize("options", [{}, {"output_channels": "BGR", "dtype": "float16"}, {"output_channels": "L"}])
def test_released_steps_replay_too(like, options):
    normalize = pf.Normalize(0.5, 0.25)
    for steps in (
        [pf.Resize(30), pf.CenterCrop((40, 33), fill=7), pf.Flip(), normalize, pf.Pad(1, 0, 2, 0, fill=0.5)],
        [pf.Letterbox((40, 44), fill=114), pf.Crop((1, 2, 30, 33)), pf.PadTo(35), pf.Pad(2, 2, 2, 2, mode="edge")],
        [pf.RandomCrop((45, 20), pad_if_needed=True), pf.RandomResizedCrop(24), pf.RandAugment(), normalize],
        [],
    ):
        assert_replays(Pipeline(steps, like=like, **options), seeds=3)


def test_a_mix_of_all_steps_replays(isa):
    rng = np.random.default_rng(0)
    for _ in range(25):
        steps = [STEPS[index] for index in rng.integers(0, len(STEPS) - 1, 6)]
        assert_replays(Pipeline([pf.RandomFlip(), *steps, pf.CenterCrop(30), NORMALIZE]), seeds=2)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("layout", ["CHW", "HWC"])
@pytest.mark.parametrize("value", [0, (0.5, -1.25, 3), "random", "random-color"])
def test_erasing_after_normalize(dtype, layout, value):
    erasing = pf.RandomErasing(1, value=value, count=(1, 2))
    for tail in [], [pf.Flip()]:
        steps = [pf.Resize(30), NORMALIZE, erasing, *tail]
        pipe = Pipeline(steps, dtype=dtype, layout=layout, output_channels="BGR")
        assert_replays(pipe, seeds=3)
        changed = pipe(IMAGE, seed=0) != pipe.replace(steps=[*steps[:2], *tail])(IMAGE)
        assert 0.01 < changed.mean() < 0.35


def test_tiny_and_grey_images_pass_every_step():
    for step in STEPS[:-1]:
        for size in (1, 1), (1, 5), (2, 3):
            assert_replays(Pipeline([step]), textured(*size), seeds=3)
        if not any(isinstance(getattr(step, name, 0), tuple) for name in ("fill", "value")):
            assert_replays(Pipeline([step], output_channels="L"), seeds=3)


def test_a_resizes_floats_are_rounded_whether_or_not_the_step_fires():
    resized = np.rint(pf.resize(IMAGE, 9, like="tensorflow")).astype(np.uint8)
    pipe = Pipeline([pf.Resize(9), pf.RandomApply([pf.RandomInvert()])], like="tensorflow", layout="HWC")
    assert {each.tobytes() for each in pipe.batch([IMAGE] * 20, seed=0)} == {resized.tobytes(), (~resized).tobytes()}


def test_adding_a_step_leaves_the_crop_and_the_flip():
    plain = Pipeline([pf.RandomResizedCrop(16), pf.RandomFlip()])
    more = Pipeline([pf.RandomInvert(), pf.RandomResizedCrop(16), pf.RandomEqualize(), pf.RandomFlip()])
    for seed in range(20):
        kept = [call for call in more.operations(SIZE, seed=seed) if call[0] not in ("invert", "equalize")]
        assert kept == plain.operations(SIZE, seed=seed)


def test_choices_follow_their_weights():
    options = [pf.RandomInvert(1), [], pf.RandomEqualize(1), [pf.Flip(), pf.RandomApply([pf.Flip()], p=0.25)]]
    pipe = Pipeline([pf.RandomChoice(options, p=[2, 1, 0, 1])])
    drawn = [" ".join(name for name, _ in pipe.operations(SIZE, seed=seed)) for seed in range(3000)]
    shares = {each: drawn.count(each) / len(drawn) for each in set(drawn)}
    assert shares == pytest.approx({"invert": 0.5, "": 0.25, "flip": 0.1875, "flip flip": 0.0625}, abs=0.025)


def test_nested_steps_take_the_pipelines_convention():
    pipe = Pipeline([pf.RandomApply([pf.Resize((9, 11))], p=1)], layout="HWC")
    for each in pipe, Pipeline.from_json(pipe.to_json()), pickle.loads(pickle.dumps(pipe)):
        np.testing.assert_array_equal(each.replace(like="opencv")(IMAGE), pf.resize(IMAGE, (9, 11), like="opencv"))


def test_apply_inside_a_choice():
    darken, blank = pf.Apply(lambda image, rng: image // 2), pf.Apply(lambda image, rng: image * 0)
    steps = [
        pf.RandomChoice([blank, [pf.Flip(), darken, pf.RandomInvert(1)], []]),
        pf.Apply(lambda image, rng: image | 1),
    ]
    results = Pipeline(steps, layout="HWC").batch([IMAGE] * 30, seed=0, threads=2)
    expected = [IMAGE * 0, 255 - IMAGE[:, ::-1] // 2, IMAGE]
    assert {each.tobytes() for each in results} == {(each | 1).tobytes() for each in expected}
    with pytest.raises(ValueError, match="Apply"):
        Pipeline(steps[:1]).operations(SIZE)


@each_step
def test_json_pickle_and_repr(step):
    pipe = Pipeline([step, NORMALIZE])
    for copy in Pipeline.from_json(pipe.to_json()), pickle.loads(pickle.dumps(pipe)), eval(repr(pipe), NAMES):
        assert copy == pipe
        assert hash(copy) == hash(pipe)
        np.testing.assert_array_equal(copy(IMAGE, seed=3), pipe(IMAGE, seed=3))


def test_stored_json_still_opens_and_draws_the_same():
    pipe = Pipeline.from_json((Path(__file__).parents[1] / "stored/augmentation-2.json").read_text())
    assert pipe == Pipeline(STEPS, background=None, mask_fill=0, orient=True)  # the defaults of version 2
    names = " ".join(name for seed in range(20) for name, _ in pipe.operations((300, 400), seed=seed))
    assert zlib.crc32(names.encode()) == 3088064440


def test_geometry_follows_warps():
    image = np.zeros((90, 120, 3), np.uint8)
    image[38:43, 68:73] = 255
    steps = [
        pf.RandomFlip(direction="vertical"),
        pf.RandomRotation(180, expand=True, interpolation="bilinear"),
        pf.RandomApply([pf.Resize(150)]),
        pf.RandomAffine(30, translate=(0.1, 0.1), scale=(0.8, 1.2), shear=10, interpolation="bilinear"),
        pf.TimmRandAugment("rand-m3-p1", transforms=["ShearX", "TranslateYRel", "Rotate"], fill=0),
    ]
    pipe = Pipeline(steps, output_channels="L")
    for seed in range(15):
        (result,), geometry = pipe(image, seed=seed, return_geometry=True)
        y, x = np.mgrid[: result.shape[0], : result.shape[1]] + 0.5
        spot = [[np.average(x, weights=result), np.average(y, weights=result)]]
        np.testing.assert_allclose(geometry.points_to_output([[70.5, 40.5]]), spot, atol=0.25)


def test_the_same_bytes_at_any_thread_count_and_after_a_resume():
    dataset = [(encode(textured(40 + index, 60), "JPEG"), index) for index in range(24)]

    def loader(threads):
        return pf.Loader(dataset, Pipeline(RECIPE), batch_size=4, shuffle=True, seed=1, threads=threads)

    expected = np.concatenate([images for images, _ in loader(1)])
    first, resumed = loader(3), loader(2)
    head = next(iter(first))[0]
    resumed.load_state_dict(first.state_dict())
    np.testing.assert_array_equal(np.concatenate([head, *(images for images, _ in resumed)]), expected)


def test_each_view_replays():
    large = Pipeline(RECIPE, layout="HWC")
    views = pf.Views([Pipeline([pf.Resize(9)], layout="HWC"), large, large])
    results = views(encode(IMAGE, "PNG"), seed=(4, 2))
    assert views[1] is large
    assert views.output_shape(SIZE) == [each.shape for each in results]
    np.testing.assert_equal([replayed(each, IMAGE) for each in views.operations(SIZE, seed=(4, 2))], results)
    with pytest.raises(ValueError, match="seed must be given"):
        views.operations(SIZE)


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("ColorJitter(-0.1)", "brightness must be from 0"),
        ("ColorJitter(contrast=(1.2, 0.8))", "contrast must be .least, most. with"),
        ("ColorJitter(hue=0.6)", "hue must be from 0 to 0.5"),
        ("RandomGrayscale(1.1)", "p must be from 0 to 1"),
        ("GaussianBlur(4)", "kernel_size must be odd"),
        ("GaussianBlur(3, sigma=(0, 1))", "sigma"),
        ("RandomSolarize(300)", "threshold"),
        ("RandomPosterize(9)", "bits"),
        ("RandomAdjustSharpness(-1)", "sharpness_factor"),
        ("RandomRotation(-5)", "degrees"),
        ("RandomRotation(5, interpolation='box')", "interpolation"),
        ("RandomRotation(5, fill=-1)", "fill"),
        ("RandomAffine(0, translate=(2, 0))", "translate"),
        ("RandomAffine(0, scale=(0, 1))", "scale"),
        ("RandomAffine(0, shear=(1, 2, 3))", "shear"),
        ("RandomErasing(scale=(0.5, 2))", "scale"),
        ("RandomErasing(value='noise')", "value must be one of 'random'"),
        ("RandomErasing(count=(3, 1))", "count"),
        ("RandAugment(magnitude=31)", "magnitude must be at most 30"),
        ("RandAugment(-1)", "num_ops"),
        ("TrivialAugmentWide(1)", "num_magnitude_bins"),
        ("AutoAugment('mnist')", "policy"),
        ("TimmRandAugment('m9')", "begin with 'rand'"),
        ("TimmRandAugment('rand-m9-std0.5')", "cannot have 'std0.5'"),
        ("TimmRandAugment('rand-m9-m8')", "cannot have 'm8'"),
        ("TimmRandAugment('rand-p2')", "config's p"),
        ("TimmRandAugment('rand-n1.5')", "config's n"),
        ("TimmRandAugment('rand-n3', transforms={'Rotate': 1, 'Invert': 1})", "config's n"),
        ("TimmRandAugment('rand', transforms=['Spin'])", "transforms"),
        ("TimmAutoAugment('v1')", "policy"),
        ("RandomApply([])", "transforms"),
        ("RandomApply([Flip()], p=2)", "p must"),
        ("RandomChoice([Flip()], p=[1, 2])", "p must"),
        ("RandomChoice([Flip()], p=[0])", "p must"),
        ("Pipeline([Normalize(), RandomApply([ColorJitter(0.1)], p=0.01)])", "ColorJitter after a Normalize"),
        ("Pipeline([RandomApply([Normalize()])])", "Normalize"),
        ("Pipeline([RandomErasing(0.01, value=0.5)])(np.ones((2, 2, 3), np.uint8))", "uint8 holds"),
        ("Pipeline([Normalize(), RandomErasing(value=(1, 2))])", "value"),
        ("Pipeline([RandomApply([RandAugment(fill=(1, 2, 3))])], output_channels='L')", "fill"),
        ("Pipeline([RandomInvert(0)])(np.ones((2, 2, 3), np.float32))", "RandomInvert works on 8-bit"),
    ],
)
def test_mistakes(code, message):
    with pytest.raises(ValueError, match=message):
        eval(code, {**NAMES, "np": np})


def test_the_usual_pipelines_import_only_the_steps_that_they_use():
    result = run_python(
        "import sys, pixfeed as pf; pf.Pipeline.preset('imagenet').output_shape((300, 300));"
        "pf.Pipeline([pf.RandomResizedCrop(8), pf.RandomFlip(), pf.Normalize()]).output_shape((9, 9));"
        "print(*sorted(name.split('.')[2] for name in sys.modules if name.startswith('pixfeed.steps.')))"
    )
    assert set(result.stdout.split()) - {"bands", "base", "fields", "presets", "recipe"} == {"fixed", "random"}
