"""Processors without transformers: Pillow and NumPy are the oracles. test_sweep.py compares with transformers."""

import base64
import io
import json
import pickle
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import pixfeed as pf
from pixfeed.processors.families.family import DEFAULTS
from pixfeed.processors.families.known import FAMILIES
from tests.processors.cases import OWN
from tests.processors.oracle import assert_same, outcome, picture
from tests.support import PILLOW_LIKE, encode, run_python, textured

QWEN = {"image_processor_type": "Qwen2VLImageProcessor"}
HALVES = {"image_mean": 0.5, "image_std": 0.5}


def made(name, **options):
    return pf.Processor.from_pretrained({"image_processor_type": f"{name}ImageProcessor"}, **options)


def by_pillow(image, height, width, resample=Image.Resampling.BICUBIC):
    """Normalised to -1..1, with the channels last."""
    return (np.asarray(Image.fromarray(image).resize((width, height), resample)) / np.float32(255) - 0.5) / 0.5


@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_qwens_patches(isa, dtype):
    image = textured(100, 131)
    result = made("Qwen2VL", like=PILLOW_LIKE, **HALVES)(encode(image), dtype=dtype)
    groups = by_pillow(image, 112, 140).reshape(4, 2, 14, 5, 2, 14, 3, 1).repeat(2, axis=7)
    expected = groups.transpose(0, 3, 1, 4, 6, 7, 2, 5).reshape(80, 1176).astype(dtype)
    assert_same(result, {"pixel_values": expected, "image_grid_thw": np.array([[1, 8, 10]])})


def test_siglip2s_padded_patches(isa):
    image = textured(50, 90)
    result = made("Siglip2", like=PILLOW_LIKE, max_num_patches=20, patch_size=8)(image)
    patches = by_pillow(image, 24, 48, Image.Resampling.BILINEAR).reshape(3, 8, 6, 8, 3).swapaxes(1, 2).reshape(18, -1)
    assert np.array_equal(result.pixel_values[0], np.pad(patches, [(0, 2), (0, 0)]))
    assert result.pixel_attention_mask.tolist() == [[1] * 18 + [0] * 2]


def test_tiles_and_their_thumbnail(isa):
    image = textured(50, 90)
    result = made("GotOcr2", like=PILLOW_LIKE, size=40, crop_to_patches=True, max_patches=3, **HALVES)(image)
    whole = by_pillow(image, 40, 80)
    expected = np.stack([whole[:, :40], whole[:, 40:], by_pillow(image, 40, 40)]).transpose(0, 3, 1, 2)
    assert_same(result, {"pixel_values": expected, "num_patches": np.array([3])})


@pytest.mark.parametrize("patch", [1, 3, 5, 8, 14, 16, 17, 32, 45, 144])
@pytest.mark.parametrize("dtype", ["float32", "float16", "uint8"])
@pytest.mark.parametrize("mean", [[0.5] * 3, [0.3, 0.5, 0.6]], ids=["alike", "by channel"])
def test_patches_of_any_width(isa, patch, dtype, mean):
    image = textured(5 * patch, 6 * patch)
    options = {"like": PILLOW_LIKE, "do_resize": False, "patch_size": patch, "image_mean": mean, "image_std": 0.3}
    values = image if dtype == "uint8" else (image / np.float32(255) - np.float32(mean)) / np.float32(0.3)
    patches = values.astype(dtype).reshape(5, patch, 6, patch, 3).swapaxes(1, 2).reshape(30, -1, 3)
    channels_last = made("Siglip2", max_num_patches=30, **options)(image, dtype=dtype)
    assert np.array_equal(channels_last.pixel_values[0], patches.reshape(30, -1))
    for frames in 1, 2, 3:
        source = image.transpose(2, 0, 1).copy() if frames == 3 else image
        planar = made("Qwen2VL", merge_size=1, temporal_patch_size=frames, **options)(source, dtype=dtype)
        assert np.array_equal(planar.pixel_values, patches.swapaxes(1, 2).repeat(frames, axis=1).reshape(30, -1))


def test_tiles_too_large_for_the_cache(isa):
    image = textured(1024, 1536)
    result = made("GotOcr2", like=PILLOW_LIKE, size=512, crop_to_patches=True, max_patches=6, **HALVES)(image)
    expected = by_pillow(image, 1024, 1536).reshape(2, 512, 3, 512, 3).transpose(0, 2, 4, 1, 3)
    assert np.array_equal(result.pixel_values[:6], expected.reshape(6, 3, 512, 512))


def test_a_batch_is_padded_and_masked():
    processor = made("Detr", size={"shortest_edge": 20, "longest_edge": 60})
    wide, tall = textured(40, 80), textured(90, 30)
    result = processor([wide, tall])
    assert result["pixel_mask"].sum(axis=(1, 2)).tolist() == [20 * 40, 60 * 20]
    assert np.array_equal(
        result["pixel_values"][0], np.pad(processor(wide)["pixel_values"][0], [(0, 0), (0, 40), (0, 0)])
    )


@pytest.mark.parametrize("name", ["Qwen2VL", "SmolVLM", "LlavaNext", "Gemma4", "MiniCPMV4_6", "Detr", "Lfm2Vl"])
def test_sources_threads_dtypes_and_headers_agree(name, tmp_path):
    processor = made(name, **OWN[name][0])
    exif = Image.Exif()
    exif[0x0112] = 6
    (path := tmp_path / "a.jpg").write_bytes(data := encode(textured(97, 131), "JPEG", exif=exif))
    upright = pf.read(path)
    expected = processor([upright] * 6, threads=1)
    url = "data:image/jpeg;base64," + base64.b64encode(data).decode()
    assert_same(
        processor([path, data, io.BytesIO(data), url, Image.fromarray(upright), upright.transpose(2, 0, 1)], threads=3),
        expected,
    )
    assert_same(pickle.loads(pickle.dumps(processor))(np.stack([upright] * 6)), expected)

    alone = processor(path)
    for source in path, data[:1500], upright, (131, 97):
        assert processor.info(source).shapes == {key: np.shape(value) for key, value in alone.items()}
    assert np.array_equal(processor(path, dtype="float16").pixel_values, alone.pixel_values.astype(np.float16))
    raw = processor(path, dtype=np.uint8).pixel_values
    assert raw.dtype == np.uint8
    assert np.array_equal(raw, processor(path, do_rescale=False, do_normalize=False).pixel_values)


@pytest.mark.frameworks
@pytest.mark.parametrize("name", ["Qwen2VL", "Siglip2", "Detr", "DINOv3ViT"])
def test_bfloat16_and_tensors(name):
    import torch

    processor, image = made(name, **OWN.get(name, [{}])[0]), textured(60, 81)
    whole = processor(torch.from_numpy(image), return_tensors="pt")
    assert torch.equal(whole.pixel_values, torch.from_numpy(processor(image).pixel_values))
    halved = processor(image, return_tensors="pt", dtype=torch.bfloat16)
    assert all(
        value.dtype == halved[key].dtype and torch.equal(value, halved[key])
        for key, value in whole.to(torch.bfloat16).items()
    )


def test_results_share_nothing_with_later_ones():
    processor = made("Qwen2VL", min_pixels=10**6, max_pixels=2 * 10**6)  # large enough for its memory to be reused
    first = processor(textured(30, 40))
    expected = {key: value.copy() for key, value in first.items()}
    processor(textured(30, 40, seed=1))["image_grid_thw"][:] = 0
    assert_same(first, expected)
    assert_same(processor(textured(30, 40)), expected)


def test_the_kind_of_input_decides_what_becomes_of_transparency():
    clear = np.zeros((8, 8, 4), np.uint8)
    result = made("CLIP", size=8, crop_size=8)([encode(clear), Image.fromarray(clear), clear], dtype="uint8")
    assert [np.unique(image).tolist() for image in result.pixel_values] == [[0], [255], [255]]
    with pytest.raises(ValueError, match=r"images\[0\].*4 channels.*do_convert_rgb=True"):
        made("ViT")(clear)


def test_a_folder_a_file_and_a_dict_need_no_framework(tmp_path):
    whole = {"image_seq_length": 7, "image_processor": {"image_processor_type": "GotOcr2ImageProcessor", "size": 32.0}}
    (file := tmp_path / "processor_config.json").write_text(json.dumps(whole), "utf-16")
    for source in tmp_path, file, str(file), whole:
        assert pf.Processor.from_pretrained(source).info((9, 9)) == pf.OutputInfo(
            (9, 9), {"pixel_values": (1, 3, 32, 32), "num_patches": (1,)}, 7
        )
    (tmp_path / "a.png").write_bytes(encode(textured(9, 9)))
    code = (
        "import sys, pixfeed, pixfeed.transformers; pixfeed.Processor.from_pretrained('.')('a.png'); "
        "print({'torch', 'torchvision', 'transformers', 'huggingface_hub'} & set(sys.modules))"
    )
    assert run_python(code, cwd=tmp_path).stdout == "set()\n"


@pytest.mark.parametrize(
    ("config", "options", "named"),
    [
        ({"image_processor_type": "Owlv2ImageProcessor"}, {}, "Owlv2ImageProcessor.*wrap"),
        ({"size": 3}, {}, "image_processor_type"),
        ({"pretrained_cfg": {"input_size": [3, 8, 8]}}, {}, "timm.*Pipeline.from_pretrained"),
        (QWEN | {"do_blur": True}, {}, "do_blur"),
        (QWEN | {"patch_size": 14.5}, {}, "patch_size.*14.5"),
        (QWEN, {"backend": "pil"}, "backend"),
        (QWEN, {"dtype": "int8"}, "dtype"),
        ({"image_processor_type": "LayoutLMv3ImageProcessor"}, {}, "pass apply_ocr=False"),
        ({"image_processor_type": "Sam2ImageProcessor"}, {"like": "pillow"}, "PIL back end"),
    ],
)
def test_what_is_not_understood_is_refused(config, options, named):
    with pytest.raises(ValueError, match=named):
        pf.Processor.from_pretrained(config, **options)


@pytest.mark.parametrize(
    ("name", "images", "options", "error", "named"),
    [
        (
            "Qwen2VL",
            [picture(9, 9), encode(textured(2, 500))],
            {},
            ValueError,
            r"images\[1\].* 2 high and 500 wide.*200",
        ),
        ("Detr", textured(5, 20_000), {}, ValueError, r"images\[0\].*does not suit"),
        ("Pixtral", textured(5, 6000), {}, ValueError, r"images\[0\].*does not suit"),
        ("ViT", [picture(9, 9), b"text"], {}, pf.DecodeError, r"images\[1\]"),
        ("ViT", [picture(9, 9), encode(textured(99, 99), "JPEG")[:1500]], {}, pf.DecodeError, r"images\[1\]"),
        ("ViT", "missing.jpg", {}, pf.DecodeError, "missing.jpg"),
        ("ViT", "https://example.com/a.jpg", {}, ValueError, "not fetched"),
        ("ViT", [], {}, ValueError, "at least one"),
        ("ViT", [[picture(9, 9)], picture(9, 9)], {}, TypeError, "a list for each prompt"),
        ("ViT", [None], {}, TypeError, "NoneType"),
        ("ViT", np.zeros((9, 9, 3), int), {}, TypeError, "int64"),
        ("ViT", picture(9, 9), {"annotations": []}, ValueError, "annotations.*wrap"),
        ("ViT", [picture(9, 9), picture(9, 8)], {"do_resize": False}, ValueError, "different shapes"),
        ("DINOv3ViT", picture(9, 9), {"dtype": "uint8"}, ValueError, "resizes floats"),
    ],
)
def test_bad_calls(name, images, options, error, named):
    with pytest.raises(error, match=named):
        made(name)(images, **options)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("ViT", {"size": 20_000}),
        ("ViT", {"size": 100, "pixel_limit": 9999}),
        ("ViT", {"size": 4, "pixel_limit": 2999}),
        ("Qwen2VL", {"min_pixels": 10**9, "max_pixels": 2 * 10**9}),
        ("Qwen2VL", {"temporal_patch_size": 10**9}),
        ("Siglip2", {"max_num_patches": 10**9}),
        ("LlavaNext", {"image_grid_pinpoints": [[10**6, 10**6]]}),
        ("Sam", {"pad_size": 10**6}),
    ],
)
def test_limits_come_before_allocation(name, options, tmp_path):
    (path := tmp_path / "small.png").write_bytes(encode(textured(50, 60)))
    processor = made(name, **options)
    tracemalloc.start()
    with pytest.raises(pf.LimitError, match=r"small\.png"):
        processor(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10**7


_VALUES = st.sampled_from(
    [None, True, False, 0, -1, 1, 3, 0.5, 1e300, 10**30, "a", [], [2, 3], [[1]], {}, {"height": 5}]
)
_SIDES = st.sampled_from([1, 2, 27, 28, 500, 4099, 10**5, 10**8])


@pytest.mark.parametrize("part", range(6))
@given(data=st.data())
def test_any_setting_and_size_gives_a_result_or_a_value_error(part, data):
    name = data.draw(st.sampled_from(list(FAMILIES)[part::6]))
    key = data.draw(st.sampled_from([None, *(FAMILIES[name].defaults | DEFAULTS)]))
    changes, size = {key: data.draw(_VALUES)} if key else {}, (data.draw(_SIDES), data.draw(_SIDES))
    found = outcome(lambda: made(name, **changes).info(size))
    assert isinstance(found, ValueError | pf.OutputInfo), repr(found)
