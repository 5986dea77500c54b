"""Tensors made with Pillow, OpenCV and NumPy, the way that deployment code makes them."""

import io
import pickle
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import pixfeed as pf
from tests.support import encode, textured, to_pillow

PHOTOS = Path(__file__).parents[2] / "examples/photos"
PHOTO = np.asarray(Image.open(PHOTOS / "cat.jpg").resize((226, 150)))
MEAN, STD = pf.IMAGENET_MEAN, pf.IMAGENET_STD
NORMALIZE = pf.Normalize(MEAN, STD)


def pillow(image, height, width, method=Image.BILINEAR):
    return np.asarray(to_pillow(image).resize((width, height), method))


def opencv(image, height, width, method=cv2.INTER_LINEAR):
    return cv2.resize(image, (width, height), interpolation=method)


def normalized(image, mean=MEAN, std=STD):
    return ((image / np.float32(255) - np.float32(mean)) / np.float32(std)).transpose(2, 0, 1)


def bordered(image, top, bottom, fill=(114,) * 3, mode=cv2.BORDER_CONSTANT):
    return cv2.copyMakeBorder(image, top, bottom, 0, 0, mode, value=fill)


CROPPED = pillow(PHOTO, 73, 109)[4:68, 22:86]
GREY = np.asarray(to_pillow(PHOTO).convert("L"))
CASES = {
    "short side and crop": (normalized(CROPPED), pf.Pipeline([pf.Resize(73), pf.CenterCrop(64), NORMALIZE])),
    "crop rounded down, unusual statistics": (
        normalized(pillow(PHOTO, 71, 106, Image.BICUBIC)[3:67, 21:85], (0.31, 0.42, 0.53), (0.2, 0.27, 0.333)),
        pf.Pipeline(
            [
                pf.Resize(71, interpolation="bicubic"),
                pf.CenterCrop(64, rounding="floor"),
                pf.Normalize((0.31, 0.42, 0.53), (0.2, 0.27, 0.333)),
            ]
        ),
    ),
    "squashed BGR": (
        normalized(opencv(PHOTO, 64, 64)[:, :, ::-1]),
        pf.Pipeline([pf.Resize((64, 64)), pf.Normalize(MEAN[::-1], STD[::-1])], like="opencv", output_channels="BGR"),
    ),
    "mean on 0..255, nearest": (
        opencv(PHOTO, 64, 64, cv2.INTER_NEAREST)[:, :, ::-1] - np.float32([104, 117, 123]),
        pf.Pipeline(
            [pf.Resize((64, 64), interpolation="nearest"), pf.Normalize((123, 117, 104), scale=1)],
            like="opencv",
            layout="HWC",
            output_channels="BGR",
        ),
    ),
    "uint8, area": (
        opencv(PHOTO, 48, 64, cv2.INTER_AREA),
        pf.Pipeline([pf.Resize((48, 64), interpolation="area")], like="opencv", layout="HWC"),
    ),
    "float16 with a batch axis": (
        normalized(CROPPED)[None].astype(np.float16),
        pf.Pipeline([pf.Resize(73), pf.CenterCrop(64), NORMALIZE], dtype="float16"),
    ),
    "letterbox": (
        normalized(bordered(opencv(PHOTO, 85, 128), 21, 22), 0, 1),
        pf.Pipeline([pf.Letterbox(128, fill=114), pf.Normalize()], like="opencv"),
    ),
    "letterbox with a stride and a colour": (
        bordered(opencv(PHOTO, 85, 128), 5, 6, (10, 200, 30))[:, :, ::-1],
        pf.Pipeline(
            [pf.Letterbox(128, fill=(10, 200, 30), stride=32)], like="opencv", layout="HWC", output_channels="BGR"
        ),
    ),
    "padded after normalising": (
        np.pad(normalized(pillow(PHOTO, 63, 96)), ((0, 0), (0, 33), (0, 0))),
        pf.Pipeline([pf.Resize(None, max_size=96), NORMALIZE, pf.PadTo(96)]),
    ),
    "reflected border": (
        bordered(opencv(PHOTO, 63, 96), 16, 17, mode=cv2.BORDER_REFLECT_101),
        pf.Pipeline([pf.Resize(None, max_size=96), pf.Pad(0, 16, 0, 17, mode="reflect")], like="opencv", layout="HWC"),
    ),
    "padded to a square first": (
        pillow(bordered(PHOTO, 38, 38, (122, 116, 104)), 64, 64),
        pf.Pipeline([pf.CenterCrop(226, fill=(122, 116, 104)), pf.Resize((64, 64))], layout="HWC"),
    ),
    "cropped first": (
        opencv(PHOTO[9:140, 47:178], 64, 64),
        pf.Pipeline([pf.CenterCrop(131), pf.Resize((64, 64))], like="opencv", layout="HWC"),
    ),
    "random crop and flip": (
        pillow(PHOTO[11:92, 120:217], 64, 64)[:, ::-1],
        pf.Pipeline([pf.Crop((120, 11, 217, 92)), pf.Resize((64, 64)), pf.Flip()], layout="HWC"),
    ),
    "grey without a channel axis": (
        (pillow(GREY, 28, 28) / np.float32(255) - np.float32(0.1307)) / np.float32(0.3081),
        pf.Pipeline([pf.Resize((28, 28)), pf.Normalize(0.1307, 0.3081)], output_channels="L"),
    ),
    "no geometry": (normalized(PHOTO), pf.Pipeline([NORMALIZE])),
}


@pytest.mark.parametrize(("tensor", "pipeline"), CASES.values(), ids=CASES)
def test_finds_the_pipeline_that_a_person_would_write(tensor, pipeline):
    matches = pf.diagnose(PHOTO, tensor)
    best = matches[0]
    assert (best.pipeline, best.max_error, best.exact) == (pipeline, 0, True)
    assert eval(best.code, {"pf": pf}) == pipeline
    errors = [np.abs(match.pipeline(PHOTO) - tensor.astype(float)).max() for match in matches]
    np.testing.assert_allclose([match.max_error for match in matches], errors, rtol=1e-6)
    assert errors == sorted(errors)


@settings(max_examples=8)
@given(
    st.integers(40, 200),
    st.floats(0.6, 1),
    st.sampled_from([Image.NEAREST, Image.BOX, Image.BICUBIC, Image.LANCZOS, "opencv"]),
    st.floats(-1, 1.5),
    st.floats(0.05, 2),
)
def test_any_crop_fraction_and_statistics(short, fraction, method, mean, std):
    image, long, side = textured(190, 130), int(short * 190 / 130), int(short * fraction)
    resized = opencv(image, long, short) if method == "opencv" else pillow(image, long, short, method)
    top, left = (long - side) // 2, (short - side) // 2
    tensor = normalized(resized[top : top + side, left : left + side], mean, std)
    np.testing.assert_allclose(pf.diagnose(image, tensor)[0].pipeline(image), tensor, atol=1e-5 / std)


@pytest.mark.parametrize(
    "tensor",
    [
        opencv(PHOTO / np.float32(255), 64, 64),
        normalized(pillow(GREY, 64, 64)[:, :, None].repeat(3, axis=2)),
        1 - pillow(GREY, 32, 32) / 255,
        (CROPPED.astype(int) - 128).astype(np.int8),
        normalized(CROPPED).astype(">f4"),
    ],
    ids=["resized as floats", "grey three times", "inverted", "int8", "big-endian"],
)
def test_rarer_tensors(tensor):
    best = pickle.loads(pickle.dumps(pf.diagnose(PHOTO, tensor)[0]))
    assert best.exact
    for pipeline in best.pipeline, eval(best.code, {"pf": pf}):
        np.testing.assert_allclose(pipeline(PHOTO).squeeze(), tensor, atol=1e-5)


@pytest.mark.parametrize(
    "pipeline",
    [
        pf.Pipeline.preset("megengine", size=64),
        pf.Pipeline([pf.Letterbox((70, 61))], like="hasktorch"),
        pf.Pipeline([pf.Resize((50, 64)), pf.Normalize(1, 1, scale=1 / 127.5, arithmetic="divide")], like="tensorflow"),
    ],
    ids=lambda pipeline: pipeline.like,
)
def test_conventions_whose_library_is_not_at_hand(pipeline):
    best = pf.diagnose(PHOTO, pipeline(PHOTO))[0]
    assert (best.pipeline.like, best.max_error) == (pipeline.like, 0)


@pytest.mark.parametrize("orientation", [2, 6])
@pytest.mark.parametrize("orient", [True, False])
def test_exif_orientation(orientation, orient):
    exif = Image.Exif()
    exif[0x0112] = orientation
    data = encode(PHOTO, "JPEG", exif=exif)
    flags = cv2.IMREAD_COLOR | (0 if orient else cv2.IMREAD_IGNORE_ORIENTATION)
    tensor = opencv(cv2.imdecode(np.frombuffer(data, np.uint8), flags), 48, 48)
    best = pf.diagnose(io.BytesIO(data), tensor)[0].pipeline
    assert best == pf.Pipeline([pf.Resize((48, 48))], like="opencv", layout="HWC", output_channels="BGR", orient=orient)


def test_transparency_over_white():
    picture = to_pillow(np.dstack([PHOTO, textured(150, 226, 1)]))
    flat = np.asarray(Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture).convert("RGB"))
    best = pf.diagnose(picture, pillow(flat, 48, 48))[0]
    assert (best.pipeline.background, best.max_error) == ((255, 255, 255), 0)


@pytest.mark.parametrize(
    "image",
    [
        GREY[:, :, None].repeat(3, axis=2),
        np.pad(PHOTO[40:110, 70:160], ((40, 40), (68, 68), (0, 0)), constant_values=255),
        PHOTO * np.uint8([1, 0, 1]),
        np.random.default_rng(0).integers(0, 256, PHOTO.shape, np.uint8),
    ],
    ids=["grey", "white border", "flat channel", "noise"],
)
def test_awkward_photos(image):
    best = pf.diagnose(image, normalized(pillow(image, 73, 109)[4:68, 22:86]))[0]
    assert best.pipeline == pf.Pipeline([pf.Resize(73), pf.CenterCrop(64), NORMALIZE])


def test_finds_the_item_in_a_batch():
    batch = np.stack([textured(64, 64), np.zeros_like(CROPPED), CROPPED, CROPPED[::-1]])
    best = pf.diagnose(PHOTO[:, :, ::-1], batch, source_channels="BGR")[0]
    assert (best.index, best.max_error, best.pipeline.output_channels) == (2, 0, "RGB")
    assert pf.diagnose(PHOTO, batch, index=0) == []


def test_small_noise_leaves_an_inexact_match_with_the_usual_statistics():
    best = pf.diagnose(PHOTO, normalized(CROPPED + np.random.default_rng(0).integers(-1, 2, CROPPED.shape)))[0]
    assert not best.exact
    assert best.pipeline.steps[-1].mean == MEAN
    assert best.max_error == pytest.approx(1 / 255 / min(STD), rel=1e-3)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "tensor",
    [
        np.random.default_rng(0).normal(size=(3, 64, 64)),
        np.zeros((3, 64, 64), np.float32),
        np.asarray(Image.open(PHOTOS / "coffee.jpg").resize((64, 64))),
        (CROPPED / 255) ** 2.2,
        cv2.GaussianBlur(CROPPED, (0, 0), 2),
    ],
    ids=["noise", "zeros", "another photo", "gamma", "blur"],
)
def test_nothing_matches(tensor):
    assert pf.diagnose(PHOTO, tensor) == []


@pytest.mark.parametrize(
    ("source", "tensor", "options", "error", "message"),
    [
        (PHOTO, np.zeros(100), {}, ValueError, r"tensor must be \(H, W\).*\(100,\)"),
        (PHOTO, np.zeros((5, 64, 64)), {}, ValueError, "1 or 3 channels"),
        (PHOTO, np.zeros((0, 3, 64, 64)), {}, ValueError, "tensor must be"),
        (PHOTO, np.zeros((3, 4, 4)), {}, ValueError, "at least 8 pixels"),
        (PHOTO, np.broadcast_to(0, (3, 5000, 5000)), {}, ValueError, "at most 16777216 pixels"),
        (PHOTO, np.broadcast_to(0, (257, 3, 8, 8)), {}, ValueError, "index must be given"),
        (PHOTO, np.full((3, 8, 8), np.nan), {}, ValueError, "finite"),
        (PHOTO, np.zeros((3, 8, 8), complex), {}, TypeError, "integers or floats"),
        (PHOTO, CROPPED, {"index": 1}, ValueError, "index must be at most 0"),
        (PHOTO / 255, CROPPED, {}, TypeError, "source must be uint8"),
        (np.zeros_like(PHOTO), CROPPED, {}, ValueError, "flat colour"),
        (b"not an image", CROPPED, {}, pf.DecodeError, "bytes"),
    ],
    ids=range(12),
)
def test_wrong_arguments(source, tensor, options, error, message):
    with pytest.raises(error, match=message):
        pf.diagnose(source, tensor, **options)


class LeavesAMark:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_files_that_are_not_plain_arrays_are_refused_unread(tmp_path):
    mark = tmp_path / "mark"
    np.save(tmp_path / "objects.npy", np.array([LeavesAMark(mark)]))
    (tmp_path / "pickle.npy").write_bytes(pickle.dumps(LeavesAMark(mark)))
    np.savez(tmp_path / "archive.npz", CROPPED)
    np.save(tmp_path / "whole.npy", CROPPED)
    (tmp_path / "cut.npy").write_bytes((tmp_path / "whole.npy").read_bytes()[:-1])
    (tmp_path / "empty.npy").touch()
    for name in "objects.npy", "pickle.npy", "archive.npz", "cut.npy", "empty.npy", "missing.npy":
        with pytest.raises(pf.DecodeError, match=name):
            pf.diagnose(PHOTO, tmp_path / name)
    assert not mark.exists()


def test_filters_that_differ_in_a_handful_of_pixels(corpus):
    path = corpus / "photos/n02488702_colobus.JPEG"
    pipeline = pf.Pipeline([pf.Resize(420, antialias=False), pf.CenterCrop(299)], like="torch-v1")
    assert pf.diagnose(path, pipeline(path))[0].max_error == 0


def test_camera_photo(corpus):
    path = max((corpus / "camera").glob("*.jpg"), key=lambda file: file.stat().st_size)
    image = cv2.imread(str(path))
    best = pf.diagnose(path, normalized(opencv(image, 251, 335)[13:237, 55:279]))[0]
    assert (best.max_error, best.pipeline.like, best.pipeline.output_channels) == (0, "opencv", "BGR")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("size", [(1, 2), (3, 3), (2, 900), (900, 9)])
def test_tiny_and_thin_photos(size):
    image = textured(*size)
    assert pf.diagnose(image, normalized(pillow(image, 32, 32)))[0].max_error == 0
    assert pf.diagnose(image, textured(32, 32, seed=1)) == []
