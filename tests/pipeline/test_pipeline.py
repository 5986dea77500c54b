import io

import cv2
import numpy as np
import pytest
from PIL import Image

import pixfeed as pf
from tests.support import PILLOW_LIKE, encode, run_python, textured

IMAGENET = pf.Pipeline.preset("imagenet")
MEAN, STD = np.float32(pf.IMAGENET_MEAN), np.float32(pf.IMAGENET_STD)


def imagenet_by_pillow(picture):
    width, height = picture.size
    size = (256, int(256 * height / width)) if width <= height else (int(256 * width / height), 256)
    left, top = (round((side - 224) / 2) for side in size)
    cropped = picture.convert("RGB").resize(size, Image.Resampling.BILINEAR).crop((left, top, left + 224, top + 224))
    return ((np.asarray(cropped) / np.float32(255) - MEAN) / STD).transpose(2, 0, 1)


@pytest.mark.parametrize("size", [(375, 500), (500, 333), (900, 300), (100, 131), (256, 259)])
def test_imagenet_is_bit_equal_to_pillow_and_numpy(isa, size):
    data = encode(textured(*size), "JPEG")
    np.testing.assert_array_equal(
        IMAGENET.replace(like=PILLOW_LIKE)(data), imagenet_by_pillow(Image.open(io.BytesIO(data)))
    )


@pytest.mark.frameworks
def test_imagenet_is_bit_equal_to_torchvision_on_real_photos(corpus):
    from torchvision import transforms as t

    reference = t.Compose(
        [t.Resize(256), t.CenterCrop(224), t.ToTensor(), t.Normalize(pf.IMAGENET_MEAN, pf.IMAGENET_STD)]
    )
    paths = sorted([*(corpus / "photos").iterdir(), *(corpus / "camera").iterdir()])
    for path, result in zip(paths, IMAGENET.replace(orient=False).batch(paths), strict=True):
        assert np.array_equal(result, reference(Image.open(path).convert("RGB"))), path


def test_every_kind_of_source_gives_the_same_tensor(tmp_path):
    image, path = textured(80, 120), tmp_path / "picture.png"
    path.write_bytes(data := encode(image))
    with path.open("rb") as file:
        for source in path, str(path), data, bytearray(data), file, io.BytesIO(data), Image.fromarray(image):
            np.testing.assert_array_equal(IMAGENET(source), IMAGENET(image))


@pytest.mark.parametrize("size", [(1080, 1920), (500, 333), (100, 37)])
@pytest.mark.parametrize("stride", [None, 32])
def test_yolo_is_ultralytics_letterbox(size, stride):
    frame = textured(*size)
    ratio = min(640 / size[0], 640 / size[1])
    height, width = (round(side * ratio) for side in size)
    down, across = ((640 - side) % (stride or 641) / 2 for side in (height, width))
    borders = round(down - 0.1), round(down + 0.1), round(across - 0.1), round(across + 0.1)
    boxed = cv2.copyMakeBorder(cv2.resize(frame, (width, height)), *borders, cv2.BORDER_CONSTANT, value=(114,) * 3)
    pipe = pf.Pipeline.preset("yolo")
    if stride:
        pipe = pipe.replace(steps=[pf.Letterbox(640, fill=114, stride=stride), pf.Normalize()])
    np.testing.assert_array_equal(
        pipe(frame, source_channels="BGR"), boxed[:, :, ::-1].transpose(2, 0, 1) / np.float32(255)
    )


def test_megengine_gives_bgr_planes_normalised_in_float64():
    image = textured(90, 130)
    expected = (pf.resize(image, (224, 224), like="stb") - [123.675, 116.28, 103.53]) / [58.395, 57.12, 57.375]
    np.testing.assert_array_equal(
        pf.Pipeline.preset("megengine")(image), expected.astype(np.float32).T[::-1].swapaxes(1, 2)
    )


def test_out_is_written_and_returned_even_when_it_is_the_source():
    image = textured(30, 30)
    out = np.zeros((3, 224, 224), np.float32)
    assert IMAGENET(image, out=out) is out
    np.testing.assert_array_equal(out, IMAGENET(image))
    expected = image[:, ::-1].copy()
    np.testing.assert_array_equal(pf.Pipeline([pf.Flip()], layout="HWC")(image, out=image), expected)


@pytest.mark.parametrize(
    ("out", "message"),
    [
        (np.zeros((224, 224, 3), np.float32), r"out must have shape \(3, 224, 224\)"),
        (np.zeros((3, 224, 224)), "dtype float32, got a float64"),
        (np.zeros((3, 224, 448), np.float32)[:, :, ::2], "C-contiguous"),
        (np.frombuffer(bytes(3 * 224 * 224 * 4), np.float32).reshape(3, 224, 224), "writable"),
        ([], "NumPy array"),
    ],
)
def test_a_wrong_out_is_refused(out, message):
    with pytest.raises((ValueError, TypeError), match=message):
        IMAGENET(textured(30, 30), out=out)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: pf.Resize(0), "size must be at least 1, got 0"),
        (lambda: pf.Resize((10, -1)), "size must be at least 1, got -1"),
        (lambda: pf.Resize(22.5), "size must be an integer"),
        (lambda: pf.Resize(10, max_size=5), "max_size"),
        (lambda: pf.CenterCrop((1, 2, 3)), r"\(height, width\)"),
        (lambda: pf.Crop((5, 5, 5, 9)), "x1 < x2"),
        (lambda: pf.Pad(1, -1, 0, 0), "top must be at least 0"),
        (lambda: pf.Normalize(0.5, (1, 0, 1)), "std must not be zero"),
        (lambda: pf.Normalize(float("nan")), "mean must be finite"),
        (lambda: pf.Normalize((123, 116, 103), 58), "pass scale=1"),
        (lambda: pf.Resize(5, interpolation="sinc"), "interpolation must be one of"),
        (lambda: pf.Pipeline([pf.Resize(5, interpolation="area")]), "like='pillow' must be one of 'bilinear'"),
        (lambda: pf.Pipeline([pf.Resize(5, antialias=True)], like="opencv"), r"supports.*area \(True\)"),
        (lambda: pf.Pipeline([pf.Resize(5, interpolation="bilinear")], like="hasktorch"), "one of 'nearest'"),
        (lambda: pf.Pipeline([], like="skimage"), "like must be one of"),
        (lambda: pf.Pipeline([pf.Resize]), r"steps\[0\] must be a pixfeed step"),
        (lambda: pf.Pipeline([pf.Normalize()], dtype="uint8"), "float type"),
        (lambda: pf.Pipeline([], dtype="int32"), "dtype must be one of"),
        (lambda: pf.Pipeline([pf.Normalize(), pf.Normalize(0.5)]), "scale must be stated"),
        (lambda: IMAGENET.replace(output_channels="L"), "mean has 3 values"),
        (lambda: pf.Pipeline.preset("vgg"), "'imagenet'"),
        (lambda: IMAGENET(np.zeros((9, 9, 3), np.float32)), "scale must be stated"),
        (
            lambda: pf.Pipeline([pf.Letterbox(9, fill=300)]).output_shape((4, 9)),
            "fill must be a value that uint8 holds",
        ),
        (lambda: pf.Pipeline([pf.Resize((9, 9)), pf.Crop((0, 0, 10, 9))]).output_shape((50, 50)), "outside the image"),
    ],
)
def test_mistakes_get_a_clear_error(make, message):
    with pytest.raises((ValueError, TypeError), match=message):
        make()


def test_outputs_past_the_limit_are_refused():
    with pytest.raises(pf.LimitError, match="100000x100000"):
        pf.Pipeline([pf.Resize((100_000, 100_000))])(textured(4, 4))
    with pytest.raises(pf.LimitError, match="max_pixels"):
        pf.Pipeline([pf.Resize(256), pf.Resize((8, 8))]).output_shape((1, 60000))
    with pytest.raises(pf.LimitError, match="between the two passes"):
        pf.resize(np.zeros((60000, 1), np.uint8), (1, 60000), like="torch")
    with pytest.raises(pf.LimitError):
        pf.pad(textured(4, 4), 10**6, 10**6, 0, 0)


@pytest.mark.parametrize("like", ["pillow", "torch", "opencv", "tensorflow"])
def test_a_sliver_builds_no_huge_intermediate(like):
    code = f"""
import resource, numpy as np, pixfeed as pf
pipe = pf.Pipeline.preset("imagenet").replace(like={like!r})
before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
for shape in (1, 60000, 3), (60000, 1, 3):
    assert pipe(np.full(shape, 9, np.uint8)).shape == (3, 224, 224)
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / before)
"""
    assert float(run_python(code).stdout) < 1.5


def test_pipelines_and_steps_are_immutable_values():
    assert pf.Pipeline.preset("imagenet") == IMAGENET
    assert len({IMAGENET, pf.Pipeline.preset("imagenet"), IMAGENET.replace(layout="HWC")}) == 2
    assert eval(repr(IMAGENET), {name: getattr(pf, name) for name in pf.__all__}) == IMAGENET
    for target, name in (IMAGENET, "layout"), (IMAGENET.steps[0], "size"):
        with pytest.raises(AttributeError):
            setattr(target, name, 1)


@pytest.mark.parametrize("options", [{}, {"layout": "HWC", "output_channels": "BGR"}, {"dtype": "float16"}])
def test_restore_gives_back_what_the_model_sees(options):
    images = [textured(90, 130), textured(300, 240)]
    pipe, plain = IMAGENET.replace(**options), IMAGENET.replace(steps=IMAGENET.steps[:2], layout="HWC")
    np.testing.assert_array_equal(pipe.restore(pipe(images[0])), plain(images[0]))
    np.testing.assert_array_equal(pipe.restore(pipe.batch(images)), plain.batch(images))
    with pytest.raises(ValueError, match="tensor must be"):
        pipe.restore(np.zeros((5, 6, 7)))


def test_crops_equal_cropping_first():
    image = textured(90, 130)
    result = IMAGENET.crops(
        encode(image), [(0, 0, 130, 90), (10.4, 19.6, 50, 61), (-5, 80, 140, 200), (7.1, 7.1, 7.3, 7.3)]
    )
    for row, box in zip(result, [(0, 0, 130, 90), (10, 20, 50, 61), (0, 80, 130, 90), (7, 7, 8, 8)], strict=True):
        np.testing.assert_array_equal(row, IMAGENET(pf.crop(image, box)))
    assert IMAGENET.crops(image, []).shape == (0, 3, 224, 224)
    for box in (9, 9, 5, 20), (200, 0, 300, 9), (0, 0, np.nan, 9):
        with pytest.raises(ValueError, match=r"boxes\[1\]"):
            IMAGENET.crops(image, [(0, 0, 9, 9), box])


@pytest.mark.parametrize("like", ["pillow", "torch", "opencv", "tensorflow"])
@pytest.mark.parametrize("first", [pf.Flip(), pf.Crop((37, 53, 1500, 1100)), None])
def test_shrink_on_load_keeps_the_shape_and_stays_close(like, first):
    data = encode(pf.resize(textured(75, 100), (1203, 1605), interpolation="bicubic"), "JPEG", quality=92)
    exact = pf.Pipeline([*filter(None, [first]), pf.Resize(64), pf.CenterCrop(56)], like=like)
    difference = np.abs(exact.replace(shrink_on_load=True)(data) - exact(data).astype(float))
    assert difference.mean() < 5
    assert difference.any() == (first != pf.Flip())
    small = encode(textured(100, 130), "JPEG")
    assert first or np.array_equal(exact.replace(shrink_on_load=True)(small), exact(small))


def test_importing_pixfeed_imports_no_framework():
    code = "import sys, pixfeed as pf; pf.Pipeline.preset('imagenet'); print(*sys.modules)"
    loaded = set(run_python(code).stdout.split())
    assert "pixfeed._core" in loaded
    assert not loaded & {"torch", "jax", "tensorflow", "onnxruntime", "ray", "click", "cv2", "huggingface_hub"}


def test_restore_scales_16_bits_instead_of_clipping_them():
    image, pipe = textured(9, 11), pf.Pipeline([])
    np.testing.assert_array_equal(pipe.restore(pipe(image * np.uint16(257))), image)


def test_a_seed_and_index_may_be_a_list():
    image, pipe = textured(30, 40), pf.Pipeline([pf.RandomCrop(8)])
    np.testing.assert_array_equal(pipe(image, seed=[5, 1]), pipe.batch([image, image], seed=5)[1])


def test_malformed_boxes_and_masks_are_named():
    pipe = pf.Pipeline([pf.Resize((4, 6))])
    for boxes in [[1, 2, 3, 4], [1, 2]], "abc":
        with pytest.raises(ValueError, match="boxes must be numbers"):
            pipe.crops(textured(9, 9), boxes)
        with pytest.raises(ValueError, match="boxes must be numbers"):
            pipe.geometry((9, 9)).boxes_to_source(boxes)
    with pytest.raises(ValueError, match='layout="CHW"'):
        pipe.geometry((9, 9)).mask_to_source(np.zeros((2, 4, 6)))


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("progressive", [False, True])
def test_shrink_on_load_does_not_shift_a_turned_image(orientation, progressive):
    y, x = np.mgrid[:161, :161]
    exif = Image.Exif()
    exif[274] = orientation
    ramps = (np.dstack([x, y, x]) * 1.5).astype(np.uint8)
    data = encode(ramps, "JPEG", exif=exif, quality=95, subsampling=0, progressive=progressive)
    exact = pf.Pipeline([pf.Resize(10)])
    difference = exact.replace(shrink_on_load=True)(data) - exact(data).astype(int)
    assert np.abs(difference).max() <= 3  # a shift of 7 pixels would be 10 levels
