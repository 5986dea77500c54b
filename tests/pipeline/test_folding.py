"""Folding never changes a value: a pipeline equals its steps run one by one."""

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from PIL import Image

import pixfeed as pf
from pixfeed.ops.conventions import CONVENTIONS
from tests.support import encode, textured

sides = st.integers(1, 48)
sizes = st.tuples(sides, sides)
margins = st.integers(0, 9)
fills = st.sampled_from([0, 114, (255, 3, 77)])


@st.composite
def recipes(draw):
    like = draw(st.sampled_from(list(CONVENTIONS)))
    names = st.sampled_from(list(CONVENTIONS[like].interpolations))
    step = st.one_of(
        st.builds(pf.Resize, sizes | sides, interpolation=names),
        st.builds(
            pf.Letterbox, sizes, interpolation=names, fill=fills, stride=st.none() | sides, upscale=st.booleans()
        ),
        st.builds(pf.CenterCrop, sizes, fill=fills),
        st.builds(pf.Crop, st.tuples(st.integers(0, 2), st.integers(0, 2), st.integers(3, 8), st.integers(3, 8))),
        st.builds(
            pf.Pad,
            margins,
            margins,
            margins,
            margins,
            fill=fills,
            mode=st.sampled_from(["constant", "edge", "reflect"]),
        ),
        st.just(pf.Flip()),
        st.just(pf.Normalize(pf.IMAGENET_MEAN, pf.IMAGENET_STD, scale=1 / 255)),
    )
    return like, draw(st.lists(step, max_size=5))


def one_by_one(image, steps, like):
    for step in steps:
        match step:
            case pf.Resize():
                image = pf.resize(image, step.size, interpolation=step.interpolation, like=like)
            case pf.Letterbox():
                options = {name: getattr(step, name) for name in ("interpolation", "fill", "stride", "upscale")}
                image = pf.letterbox(image, step.size, like=like, **options)
            case pf.CenterCrop():
                image = pf.center_crop(image, step.size, fill=step.fill, like=like)
            case pf.Crop():
                image = pf.crop(image, step.box)
            case pf.Pad():
                image = pf.pad(image, step.left, step.top, step.right, step.bottom, fill=step.fill, mode=step.mode)
            case pf.Flip():
                image = image[:, ::-1]
            case pf.Normalize():
                image = pf.normalize(image, step.mean, step.std, scale=step.scale, like=like)
    return image


@settings(max_examples=400)
@given(
    recipes(),
    sizes,
    st.sampled_from(["CHW", "HWC"]),
    st.sampled_from(["RGB", "BGR"]),
    st.sampled_from([np.uint8, np.uint8, np.uint16, np.float32]),
)
def test_any_order_of_steps(recipe, size, layout, channels, dtype):
    like, steps = recipe
    image = textured(*size).astype(dtype)
    pipe = pf.Pipeline(steps, like=like, layout=layout, output_channels=channels)
    try:
        expected = one_by_one(image, steps, like)
    except ValueError as error:
        assume("outside the image" in str(error))
        with pytest.raises(ValueError, match="outside the image"):
            pipe.output_shape(size)
        return
    expected = expected[:, :, ::-1] if channels == "BGR" else expected
    expected = expected.transpose(2, 0, 1) if layout == "CHW" else expected
    result = pipe(image)
    assert (result.shape, result.dtype) == (pipe.output_shape(size), expected.dtype)
    assert result.flags.c_contiguous
    assert result.flags.owndata
    np.testing.assert_array_equal(result, expected)


@settings(max_examples=300)
@given(
    recipes(), st.tuples(st.integers(9, 70), st.integers(9, 70)), st.integers(1, 8), st.sampled_from([0, 1, 2, None])
)
def test_a_file_equals_its_decoded_array_in_every_orientation(recipe, size, orientation, subsampling):
    like, steps = recipe
    exif = Image.Exif()
    exif[274] = orientation
    grey = subsampling is None
    data = encode(textured(*size, 1 if grey else 3), "JPEG", exif=exif, subsampling=subsampling or 0)
    pipe, image = pf.Pipeline(steps, like=like), pf.read(data)
    try:
        expected = pipe(image)
    except ValueError:
        assume(False)
    np.testing.assert_array_equal(pipe(data), expected)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("like", ["pillow", "tensorflow"])
@pytest.mark.parametrize("layout", ["CHW", "HWC"])
def test_other_float_dtypes_are_the_float32_result_converted(isa, dtype, like, layout):
    steps = [pf.Letterbox(40, fill=114), pf.Flip(), pf.Normalize(pf.IMAGENET_MEAN, pf.IMAGENET_STD, scale=1 / 255)]
    image = textured(50, 77)
    result = pf.Pipeline(steps, like=like, dtype=dtype, layout=layout)(image)
    expected = one_by_one(image, steps, like).astype(dtype)
    assert result.dtype == dtype
    np.testing.assert_array_equal(result, expected if layout == "HWC" else expected.transpose(2, 0, 1))


def test_tensorflow_floats_are_rounded_when_uint8_is_asked_for():
    steps, image = [pf.Letterbox(90, interpolation="bicubic", fill=7)], textured(50, 77)
    result = pf.Pipeline(steps, like="tensorflow", dtype="uint8", layout="HWC")(image)
    np.testing.assert_array_equal(result, one_by_one(image, steps, "tensorflow").round().clip(0, 255))


def test_conversion_to_grey_or_rgb_comes_before_the_steps():
    image = textured(50, 77, 4)
    grey = np.asarray(Image.fromarray(image).convert("L"))
    pipe = pf.Pipeline([pf.Resize((20, 31))], layout="HWC", background=None)
    np.testing.assert_array_equal(pipe(image), pf.resize(image[:, :, :3], (20, 31)))
    np.testing.assert_array_equal(pipe.replace(output_channels="L")(image)[:, :, 0], pf.resize(grey, (20, 31)))
    np.testing.assert_array_equal(pipe(grey), np.dstack([pf.resize(grey, (20, 31))] * 3))
    np.testing.assert_array_equal(pipe(image[:, :, 2::-1].copy(), source_channels="BGR"), pipe(image))


def test_the_usual_recipes_are_one_stage():
    for name in "imagenet", "yolo":
        (plan,) = pf.Pipeline.preset(name)._compiled.plans((375, 500))
        assert plan.operation_count == 1
