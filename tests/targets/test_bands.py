import io

import numpy as np
import pytest
import tifffile
from PIL import Image

import pixfeed as pf
from tests.support import PILLOW_CLIPS_UINT16, PILLOW_LIKE, encode, textured

FORMS = [(1, "uint16"), (2, "uint8"), (4, "uint8"), (5, "int16"), (13, "uint16"), (3, "float32"), (200, "float32")]


def scene(bands, dtype, size=(37, 45)):
    values = textured(*size, bands).astype(np.float64)
    return {"uint8": values, "uint16": values * 251, "int16": values * 199 - 25000}.get(dtype, values / 7 - 9).astype(
        dtype
    )


def tiff(pixels):
    tifffile.imwrite(file := io.BytesIO(), pixels.squeeze(), photometric="minisblack", planarconfig="contig")
    return file.getvalue()


def native(*steps, **options):
    return pf.Pipeline(steps, output_channels="native", layout="HWC", like=PILLOW_LIKE, **options)


@pytest.mark.parametrize(("bands", "dtype"), FORMS)
def test_crops_flips_pads_and_apply_keep_every_value(bands, dtype):
    pixels = scene(bands, dtype)
    steps = [pf.Crop((2, 3, 40, 30)), pf.Apply(lambda image, rng: image[::-1]), pf.Pad(2, 0, 0, 1, mode="reflect")]
    pipe = native(*steps, pf.Flip(), pf.Pad(0, 1, 0, 0, fill=7))
    expected = np.pad(pixels[3:30, 2:40][::-1], ((0, 1), (2, 0), (0, 0)), "reflect")[:, ::-1]
    expected = np.pad(expected, ((1, 0), (0, 0), (0, 0)), constant_values=7)
    for source in pixels, tiff(pixels):
        np.testing.assert_array_equal(pipe(source), expected, strict=True)
        np.testing.assert_array_equal(pipe.batch([source] * 3, threads=2)[2], expected, strict=True)
    np.testing.assert_array_equal(pipe(pixels.transpose(2, 0, 1), source_layout="CHW"), expected)


@pytest.mark.parametrize(("bands", "dtype"), FORMS)
def test_each_band_is_resized_as_pillow_resizes_it_alone(bands, dtype):
    """So a fourth band is never taken for alpha."""
    pixels = scene(bands, dtype)
    if dtype == "uint16" and not PILLOW_CLIPS_UINT16:
        pixels //= 2
    result = native(pf.Resize((20, 61), interpolation="bicubic"))(pixels)
    planes = pixels.astype(np.float32) if dtype == "int16" else pixels
    expected = np.dstack(
        [Image.fromarray(plane).resize((61, 20), Image.BICUBIC) for plane in planes.transpose(2, 0, 1)]
    )
    assert result.dtype == dtype
    np.testing.assert_array_equal(result, expected.round().clip(-32768, 32767) if dtype == "int16" else expected)


@pytest.mark.parametrize("options", [{}, {"cache_bytes": 10**7}, {"pad_to_multiple": 5}], ids=str)
def test_a_loader_normalises_each_band_at_full_depth(options):
    pixels, mean, std = scene(13, "uint16"), np.linspace(0.1, 0.5, 13), np.linspace(0.2, 0.3, 13)
    pipe = pf.Pipeline([pf.Normalize(mean, std, scale=1 / 10000)], output_channels="native")
    assert pf.Pipeline.from_json(pipe.to_json()) == pipe
    assert pipe.output_shape((37, 45)) == (13, 37, 45)
    ((images, _),) = pf.Loader([(tiff(pixels), 0), (pixels, 1)], pipe, batch_size=2, **options)
    for image in images:
        np.testing.assert_allclose(image[:, :37].transpose(1, 2, 0), (pixels / 10000 - mean) / std, atol=1e-5)


def test_apply_may_change_the_bands_and_their_type():
    pixels = scene(4, "uint16")
    ratio = pf.Apply(lambda image, rng: image[:, :, 3] / (image[:, :, 0] + 1.0), moves_pixels=False)
    result = native(ratio, pf.Flip())(pixels)
    np.testing.assert_array_equal(result[:, ::-1, 0], (pixels[:, :, 3] / (pixels[:, :, 0] + 1.0)).astype(np.float32))


def test_a_target_and_a_fill_past_8_bits_go_with_the_bands():
    pipe, pixels = native(pf.Pad(3, 0, 0, 0, fill=-9999)), scene(5, "int16")
    image, target = pipe.transform(pixels, pf.Target(boxes=[(0, 0, 4, 4)]))
    assert (image[0, 0].tolist(), target.boxes.tolist()) == ([-9999] * 5, [[3, 0, 7, 4]])
    assert pipe.geometry((37, 45)).output_size == (37, 48)


def test_other_stored_types_become_floats_only_if_those_hold_them():
    counts = scene(2, "uint16").astype(np.int32) * 100
    np.testing.assert_array_equal(native()(tiff(counts)), counts.astype(np.float32), strict=True)
    with pytest.raises(pf.DecodeError, match="float32 cannot hold"):
        native()(tiff(counts * 100))


def test_statistics_for_other_bands_are_never_dropped():
    with pytest.raises(ValueError, match="mean has 4 values, .* output_channels='native'"):
        pf.Pipeline([pf.Normalize([0.5] * 4, [0.5] * 4)])
    with pytest.raises(ValueError, match="mean has 4 values, but the image has 3"):
        native(pf.Normalize([0.5] * 4, [0.5] * 4))(textured(9, 9))
    with pytest.raises(ValueError, match="one shape and dtype"):
        native().batch([scene(4, "uint16"), scene(5, "uint16")])


@pytest.mark.filterwarnings("ignore::pixfeed.DecodeWarning")
@pytest.mark.parametrize("step", [pf.Normalize(scale=1 / 4095), pf.Normalize(1400, 600, scale=1)], ids=repr)
def test_depth_that_normalize_expects_is_never_cut(step):
    pixels = scene(1, "uint16") // 16
    with pytest.raises(ValueError, match="cut to 8 bits; pass output_channels='native'"):
        pf.Pipeline([step]).batch([encode(pixels)], on_error="skip")
    assert len(np.unique(native(step)(encode(pixels)))) == len(np.unique(pixels))
    assert len(np.unique(pf.Pipeline([step])(pixels))) == len(np.unique(pixels))  # an array keeps its depth


@pytest.mark.parametrize("interpolation", ["nearest", "bilinear", "bicubic"])
@pytest.mark.parametrize(("bands", "dtype"), [(2, "uint16"), (5, "int16"), (4, "float32")])
def test_each_band_is_turned_as_pillow_turns_floats(bands, dtype, interpolation):
    pixels, resample = scene(bands, dtype), Image.Resampling[interpolation.upper()]
    result = native(pf.RandomRotation((33, 33), interpolation=interpolation, fill=9))(pixels)
    planes = pixels.astype(np.float32).transpose(2, 0, 1)
    expected = np.dstack([Image.fromarray(plane).rotate(33, resample, fillcolor=9) for plane in planes])
    assert result.dtype == dtype
    if dtype == "float32":
        np.testing.assert_allclose(result, expected, atol=1e-5)
    else:
        np.testing.assert_allclose(result, expected.clip(np.iinfo(dtype).min, np.iinfo(dtype).max), atol=0.505)


@pytest.mark.parametrize("dtype", [">i2", ">u2", ">f4"])
def test_big_endian_files_and_arrays_keep_their_values(tmp_path, dtype):
    values = (np.arange(60).reshape(4, 5, 3) * 300).astype(dtype)
    tifffile.imwrite(path := tmp_path / "a.tif", values, photometric="minisblack", planarconfig="contig")
    pipe = pf.Pipeline([pf.Flip()], layout="HWC", output_channels="native")
    np.testing.assert_array_equal(pipe.batch([path, values]), [values[:, ::-1]] * 2)
