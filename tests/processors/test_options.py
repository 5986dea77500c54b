"""A Processor's reading options, errors, streams and geometry. `read`, and calls on sound images, are the oracles."""

import base64
import io
import pickle
import re

import numpy as np
import pyarrow as pa
import pytest
from PIL import Image, ImageCms

import pixfeed as pf
from tests.processors.oracle import assert_same, picture
from tests.processors.test_processor import made
from tests.support import encode, textured

JPEG = encode(textured(97, 131), "JPEG")
INK = textured(40, 50, 4) * np.uint8([0, 0, 0, 1])
DEEP = textured(40, 50, 1)[..., 0] * np.uint16(16)


def as_read(name="ViT", **options):
    return made(name, do_resize=False, do_center_crop=False, dtype="uint8", **options)


def pixels(result):
    return result.pixel_values[0].transpose(1, 2, 0)


def turned():
    exif = Image.Exif()
    exif[0x0112] = 6
    return encode(textured(40, 50), "JPEG", exif=exif)


def pages():
    picture(40, 50).save(file := io.BytesIO(), "TIFF", save_all=True, append_images=[picture(40, 50).rotate(9)])
    return file.getvalue()


PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes().replace(b"rXYZ", b"xXYZ")
PROFILE = PROFILE.replace(b"gXYZ", b"rXYZ").replace(b"xXYZ", b"gXYZ")  # red and green, exchanged


@pytest.mark.parametrize(
    ("source", "option", "is_needed"),
    [
        (JPEG[:3000], {"truncated": "pad"}, True),
        (pages(), {"page": 1}, True),
        (encode(INK), {"background": 200}, True),
        (Image.fromarray(INK | np.uint8([255, 255, 255, 0])), {"background": 0}, True),
        (encode(DEEP), {"value_range": (0, 4095)}, True),
        (Image.fromarray(DEEP), {"value_range": (0, 4095)}, True),
        (DEEP, {"value_range": (0, 4095)}, True),
        (textured(40, 50, 4), {"background": (9, 99, 199)}, False),
        (picture(40, 50, 4), {"background": None}, False),
        (turned(), {"orient": False}, False),
        (encode(textured(40, 50), icc_profile=PROFILE), {"color": "srgb"}, False),
    ],
    ids=lambda value: "".join(value) if isinstance(value, dict) else type(value).__name__,
)
def test_each_option_reads_as_read_does(source, option, is_needed):
    plain, expected = as_read("CLIP"), pf.read(source, **option)
    if is_needed:
        with pytest.raises((ValueError, TypeError), match=r"images\[0\]") as caught:
            plain(source)
        assert option.keys() <= set(re.findall(r"(\w+)=", str(caught.value))) <= {*option}
        assert "native" not in str(caught.value)
    else:
        assert not np.array_equal(pixels(plain(source)), expected)
    processor = pickle.loads(pickle.dumps(as_read("CLIP", **option)))
    for result in processor(source), plain(source, **option), next(processor.stream([source], batch_size=1)).images:
        np.testing.assert_array_equal(pixels(result), expected)
    assert processor.info(source).size == expected.shape[:2]


def test_limits_are_named_as_a_processor_names_them_and_no_call_lifts_them():
    processor = made("ViT", size=8, pixel_limit=5000, containers=["PNG", "JPEG"])
    for source in JPEG, textured(97, 131), picture(97, 131):
        with pytest.raises(pf.LimitError, match="pixel_limit=5000") as caught:
            processor([picture(9, 9), source])
        assert pickle.loads(pickle.dumps(caught.value)).index == 1
    for call in processor, processor.info:
        with pytest.raises(pf.DecodeError, match="allows only"):
            call(encode(textured(9, 9), "GIF"))
    for lifted in {"pixel_limit": 10**9}, {"paths": True}, {"containers": None}:
        with pytest.raises(ValueError, match="from_pretrained"):
            processor(JPEG, **lifted)


def test_without_paths_no_file_is_opened_by_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (path := tmp_path / "a.jpg").write_bytes(JPEG)
    config = {"image_processor_type": "Qwen2VLImageProcessor", "video_processor_type": "Qwen2VLVideoProcessor"}
    processor = pickle.loads(pickle.dumps(pf.Processor.from_pretrained(config, paths=False)))
    for source in str(path), path, "missing.jpg", {"bytes": None, "path": "a.jpg"}, "data:a.jpg":
        for call in processor, processor.info, lambda each: processor(each, max_pixels=9999):
            with pytest.raises(pf.DecodeError, match="paths=False"):
                call(source)
    hidden = {"bytes": "a.mp4"}, {"path": {"path": "a.mp4"}}, pf.Frames({"bytes": "a.mp4"})
    for video in "a.mp4", str(tmp_path), ["a.jpg"] * 2, pf.Frames(tmp_path), pf.Frames([path, path]), *hidden:
        with pytest.raises(pf.DecodeError, match="paths=False"):
            processor(videos=video)
    url = "data:image/jpeg;base64," + base64.b64encode(JPEG).decode()
    assert_same(processor([url, {"bytes": JPEG, "path": "a.jpg"}, io.BytesIO(JPEG)]), processor([JPEG] * 3))


@pytest.mark.parametrize(
    ("name", "options"), [("Qwen2VL", {}), ("Detr", {"size": 32}), ("SmolVLM", {"size": {"longest_edge": 400}})]
)
@pytest.mark.parametrize("container", [list, iter, pa.array])
def test_a_stream_leaves_out_bad_files(name, options, container):
    processor, png = made(name, **options), encode(textured(61, 83))
    files = [JPEG, JPEG[:1500], png, None, b"text", png[:-900], png]
    batches = list(processor.stream(container(files), batch_size=3, on_error="skip"))
    assert [batch.indices.tolist() for batch in batches] == [[0, 2], [], [6]]
    assert [(row, error.index) for batch in batches for row, error in batch.errors] == [(k, k) for k in (1, 3, 4, 5)]
    assert_same([batch.images for batch in batches], [processor([JPEG, png]), {}, processor(png)])

    stream = processor.stream(container([png, *files]), batch_size=2)
    assert_same(next(stream).images, processor(pa.array([png, JPEG])))
    with pytest.raises(pf.DecodeError, match=r"images\[2\]") as caught:
        next(stream)
    assert caught.value.index == 2


def test_a_stream_skips_unsuitable_sizes_but_hides_no_missing_option():
    (batch,) = made("Qwen2VL").stream([textured(2, 500), JPEG], batch_size=2, on_error="skip")
    assert batch.indices.tolist() == [1]
    for source, advice in (encode(DEEP), "value_range"), (INK, "do_convert_rgb"):
        with pytest.raises(ValueError, match=advice):
            list(made("ViT").stream([source], batch_size=2, on_error="skip"))


def test_a_stream_takes_an_array_as_it_is_when_yielded():
    images, processor = [textured(9, 9, seed=seed) for seed in range(3)], as_read()

    def reusing():
        buffer = np.empty_like(images[0])
        for buffer[:] in images:
            yield buffer

    assert_same(next(processor.stream(reusing(), batch_size=3)).images, processor(images))


@pytest.mark.parametrize(
    ("name", "options"),
    [("CLIP", {}), ("Sam", {}), ("Llava", {"do_pad": True}), ("Detr", {"size": 300, "pad_size": 500}), ("Gemma3", {})],
)
def test_geometry_says_where_a_mark_goes(name, options):
    image = np.zeros((150, 240, 3), np.uint8)
    image[40:70, 100:160, 0] = 255
    processor = made(name, **options)
    result, geometry = processor(image, dtype="uint8").pixel_values[0], processor.geometry((150, 240))
    rows, columns = np.nonzero((result[0] > 127) & (result[1] == 0))
    assert geometry.output_size == result.shape[1:]
    box = [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
    np.testing.assert_allclose(geometry.boxes_to_source(box), [100, 40, 160, 70], atol=0.6)


def test_geometry_of_patches_and_tiles():
    grid = made("Qwen2VL")(JPEG).image_grid_thw[0]
    assert made("Qwen2VL").geometry((97, 131)).output_size == (14 * grid[1], 14 * grid[2])
    with pytest.raises(ValueError, match="makes 2 pictures"):
        made("GotOcr2", crop_to_patches=True).geometry((400, 800))


@pytest.mark.parametrize("key", ["image_seq_length", "num_image_tokens", "num_query_tokens"])
def test_tokens_where_the_files_give_a_length(key):
    siglip = {"image_processor_type": "SiglipImageProcessor"}
    assert pf.Processor.from_pretrained(siglip).info((9, 9)).tokens is None
    for config in siglip | {key: 256}, {key: 256, "image_processor": siglip}:
        processor = pf.Processor.from_pretrained(config)
        assert (processor.info((9, 9)).tokens, list(processor(JPEG))) == (256, ["pixel_values"])
