"""`wrap` against every class that it knows, under the installed transformers. .ci/full runs it under several."""

import functools
import io
import warnings

import pytest
from PIL import Image

from pixfeed.processors import versions
from pixfeed.processors.families.known import FAMILIES
from pixfeed.transformers import FallbackWarning, wrap
from tests.processors.cases import CHANGES
from tests.processors.oracle import RESIZE_FLOATS, assert_same, difference, original, outcome, picture, requests
from tests.processors.test_sweep import config_of, quiet, small_settings  # noqa: F401
from tests.support import encode, textured

pytestmark = pytest.mark.frameworks


def suffixes():
    """Of the torchvision and PIL back ends' classes."""
    import transformers  # noqa: F401

    return ("Fast", "") if versions.version() < (5, 0) else ("", "Pil")


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder, exif = tmp_path_factory.mktemp("files"), Image.Exif()
    exif[0x0112] = 6
    xmp = b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:Description tiff:Orientation="6"/></x:xmpmeta>'
    ink = textured(40, 61, 4)
    ink[..., :3] = 0
    picture(40, 61).convert("CMYK").save(cmyk := io.BytesIO(), "JPEG")
    picture(40, 61).save(pages := io.BytesIO(), "TIFF", save_all=True, append_images=[picture(40, 61, 1)])
    picture(40, 61).quantize(4).save(palette := io.BytesIO(), "PNG", transparency=2)
    contents = {
        "transparent index.png": palette.getvalue(),
        "transparent grey.png": encode(textured(40, 61, 1) & 192, transparency=64),
        "turned.jpg": encode(textured(97, 131), "JPEG", exif=exif),
        "turned.png": encode(textured(61, 83, 4), exif=exif),
        "xmp.jpg": encode(textured(40, 61), "JPEG", xmp=xmp),
        "cmyk.jpg": cmyk.getvalue(),
        "ink.png": encode(ink),
        "twelve bits.png": encode(textured(40, 61, 1).astype("uint16") * 16),
        "pages.tif": pages.getvalue(),
        "turned.webp": encode(textured(40, 61), "WEBP", exif=exif),
    }
    for name, data in contents.items():
        (folder / name).write_bytes(data)
    return {name: folder / name for name in contents}


@pytest.mark.slow
@pytest.mark.parametrize("name", FAMILIES)
def test_every_class_gives_the_originals_result(name, files):
    back_ends, (first, *others) = suffixes(), small_settings(name)
    everything = requests() | {"file": str(files["turned.jpg"]), "large": picture(420, 610)}
    few = {key: everything[key] for key in ("portrait", "mixed batch")}
    trials = [(first, everything), *((each, few) for each in others), ({}, {"landscape": everything["landscape"]})]
    # Where wrap compares itself with the original, each combination of settings costs several calls.
    changes = CHANGES if versions.version() >= (5, 18) else CHANGES[::5]
    trials += [(first | change, {"portrait": everything["portrait"]}) for change in changes]
    wrong = []
    for suffix in back_ends:
        for settings, cases in trials:
            if isinstance(theirs := outcome(functools.partial(original, config_of(name, settings), suffix)), Exception):
                continue
            ours = wrap(theirs, threads=1)
            for case, images in cases.items():
                for returned in ["pt", None, "np"] if case == "two alike" else ["pt"]:
                    expected = outcome(functools.partial(theirs, images, return_tensors=returned))
                    if not isinstance(expected, Exception):
                        found = ours(images, return_tensors=returned)
                        if text := difference(found, expected, 1e-4 * (name in RESIZE_FLOATS)):
                            wrong.append(f"{suffix} {settings}, {case}, {returned}: {text}")
    assert not wrong, "\n".join(wrong)


@pytest.mark.parametrize("back_end", [0, 1])
def test_files_by_path_and_as_bytes(back_end, files):
    theirs = original(config_of("CLIP", {"size": 32, "crop_size": 30}), suffixes()[back_end])
    ours = wrap(theirs)
    for name, path in files.items():
        expected = outcome(lambda: theirs(theirs.fetch_images(str(path)), return_tensors="pt"))  # noqa: B023
        for source in [] if isinstance(expected, Exception) else [str(path), path, path.read_bytes()]:
            for given in source, ours.fetch_images(source):
                assert difference(ours(given, return_tensors="pt"), expected) is None, name
        with Image.open(path) as image:
            assert difference(ours(image, return_tensors="pt"), theirs(image, return_tensors="pt")) is None, name


@pytest.mark.parametrize("back_end", [0, 1])
@pytest.mark.parametrize("limit", [{"max_pixels": 1003520}, {"size": {"shortest_edge": 3136, "longest_edge": 1003520}}])
def test_qwens_limits_on_a_photo_after_a_small_image(limit, back_end):
    published = config_of("Qwen2VL", {"min_pixels": 3136, "max_pixels": 1_800_000})
    for stated, arguments in (published | limit, {}), (published, limit):
        theirs = original(stated, suffixes()[back_end])
        ours = wrap(theirs)
        for image in picture(60, 80), picture(60, 80).resize((1300, 1000)):
            assert_same(ours(image, return_tensors="pt", **arguments), theirs(image, return_tensors="pt", **arguments))


@pytest.mark.parametrize("name", ["Qwen2VL", "CLIP", "Siglip", "Siglip2", "Gemma3", "Idefics3", "LlavaNext", "Pixtral"])
def test_the_main_families_need_nothing_of_the_original(name, files, monkeypatch):
    """Versions that are not swept must be compared with it, and may be left to it."""
    theirs = original(config_of(name, small_settings(name)[0], {"do_convert_rgb": True}), suffixes()[0])
    images = [str(files["turned.jpg"]), str(files["turned.png"]), picture(30, 41, 4), picture(30, 41, 1)]
    expected = [theirs(theirs.fetch_images(image), return_tensors="pt") for image in images]
    is_swept = (5, 18) <= versions.version() <= versions.FOLLOWED
    if is_swept:
        monkeypatch.setattr(type(theirs), "_preprocess", None)
    else:  # where some classes take no paths
        images = theirs.fetch_images(images)
    with warnings.catch_warnings(action="error" if is_swept else "ignore", category=FallbackWarning):
        assert_same([wrap(theirs)(image, return_tensors="pt") for image in images], expected)
