"""What people bring from other libraries: tensors, Hugging Face's images, and ways of calling."""

import base64
import copy
import dataclasses
import inspect
import pickle
import re
from pathlib import Path

import numpy as np
import pytest

import pixfeed as pf
from tests.support import encode, run_python, textured

IMAGE = textured(40, 56)
PLANES = np.ascontiguousarray(IMAGE.transpose(2, 0, 1))
PIPE = pf.Pipeline([pf.Resize((24, 32)), pf.Normalize(pf.IMAGENET_MEAN, pf.IMAGENET_STD)])


class Foreign:
    """Another library's array, which can only be reached through DLPack."""

    def __init__(self, array):
        self.array, self.shape, self.ndim = array, array.shape, array.ndim

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


def torch_tensor(array):
    import torch

    return torch.from_numpy(array)


@pytest.fixture(params=[Foreign, pytest.param(torch_tensor, marks=pytest.mark.frameworks)])
def tensor(request):
    return request.param


def assert_serves_as_image(source, **options):
    expected = PIPE(IMAGE)
    np.testing.assert_array_equal(PIPE(source, **options), expected)
    np.testing.assert_array_equal(PIPE.batch([source, source], **options), [expected] * 2)
    np.testing.assert_array_equal(next(PIPE.stream(iter([source]), batch_size=2, **options)).images, [expected])
    np.testing.assert_array_equal(next(PIPE.map([source], **options)), expected)
    np.testing.assert_array_equal(PIPE.crops(source, [(0, 0, 56, 40)], **options), [expected])
    np.testing.assert_array_equal(next(iter(pf.Loader([(source, 0)], PIPE, batch_size=1, **options)))[0], [expected])
    np.testing.assert_array_equal(pf.read(source, **options), IMAGE)
    header = pf.info(source, **options)
    assert (header.height, header.width, header.bands) == IMAGE.shape


def test_tensors_are_sources(tensor):
    assert_serves_as_image(tensor(IMAGE))
    assert_serves_as_image(tensor(PLANES), source_layout="CHW")
    assert not np.shares_memory(pf.read(tensor(IMAGE)), IMAGE)
    assert pf.draw.ascii(tensor(IMAGE - np.float32(99))) == pf.draw.ascii(IMAGE - np.float32(99))


def test_one_tensor_is_a_batch(tensor):
    batch = PIPE.batch(tensor(np.stack([PLANES] * 3)), source_layout="CHW")
    np.testing.assert_array_equal(batch, [PIPE(IMAGE)] * 3)


def test_tensors_are_written_in_place(tensor):
    one, many = np.zeros((3, 24, 32), np.float32), np.zeros((2, 3, 24, 32), np.float32)
    out = tensor(one)
    if tensor is Foreign and np.lib.NumpyVersion(np.__version__) < "2.2.5":  # which imports DLPack as read-only
        with pytest.raises(ValueError, match="out must be writable"):
            PIPE(IMAGE, out=out)
        return
    assert PIPE(IMAGE, out=out) is out
    PIPE.batch([IMAGE, IMAGE], out=tensor(many))
    np.testing.assert_array_equal([one, *many], [PIPE(IMAGE)] * 3)
    with pytest.raises(ValueError, match="out must have shape"):
        PIPE(IMAGE, out=tensor(many))


@pytest.mark.frameworks
def test_to_torch_holds_when_out_is_an_array():
    import torch

    out, own = np.zeros((2, 3, 24, 32), np.float32), torch.empty(3, 24, 32)
    row, _ = PIPE.batch([IMAGE, b"not an image"], out=out, on_error="fill", to="torch").images
    for result, memory in (row, out[0]), (PIPE(IMAGE, out=out[1], to="torch"), out[1]):
        assert torch.equal(result, torch.from_numpy(PIPE(IMAGE)))
        assert result.data_ptr() == memory.ctypes.data
    assert PIPE(IMAGE, out=own, to="torch") is own


def test_channels_first_concerns_only_arrays():
    assert_serves_as_image(PLANES, source_layout="CHW")
    assert_serves_as_image(encode(IMAGE), source_layout="CHW")


@pytest.mark.parametrize("call", [PIPE, pf.read])
def test_channels_first_is_suggested(call):
    with pytest.raises(ValueError, match="source_layout='CHW'"):
        call(PLANES)
    with pytest.raises(ValueError, match="source_layout must be"):
        call(PLANES, source_layout="NCHW")


def test_hugging_face_images_are_sources(tmp_path):
    pf.write(path := tmp_path / "image.png", IMAGE)
    assert_serves_as_image({"bytes": encode(IMAGE), "path": "not/here.png"})
    assert_serves_as_image({"bytes": encode(IMAGE), "path": None})
    assert_serves_as_image({"bytes": None, "path": str(path)})


def data_url(data):
    return f"data:image/png;base64,{base64.b64encode(data).decode()}"


def test_data_urls_are_sources_and_are_never_echoed():
    assert_serves_as_image(data_url(encode(IMAGE)))
    for damaged in data_url(encode(IMAGE)[:999]), data_url(encode(IMAGE))[:999]:
        with pytest.raises(pf.DecodeError, match=r"^<data URL>: .{,200}$"):
            PIPE(damaged)


@pytest.mark.parametrize("source", [data_url(encode(IMAGE)), {"bytes": encode(IMAGE)}, Foreign(IMAGE)], ids=range(3))
def test_the_other_entry_points_take_every_kind_of_source(source):
    processor = pf.Processor.from_pretrained({"image_processor_type": "ViTImageProcessor"})
    np.testing.assert_array_equal(processor(source)["pixel_values"], processor(IMAGE)["pixel_values"])
    assert processor.info(source).size == IMAGE.shape[:2]
    assert pf.draw.ascii(source) == pf.draw.ascii(IMAGE)
    assert pf.phash([source]) == pf.phash([IMAGE])


@pytest.mark.parametrize("call", [PIPE, pf.read, pf.info, lambda source: PIPE.batch([source])])
def test_a_url_is_refused_without_its_secrets(call):
    with pytest.raises(pf.DecodeError, match="not fetched") as caught:
        call("https://user:SECRET@example.invalid/a.jpg?signature=SECRET")
    assert "SECRET" not in repr(caught.value) + str(caught.value)


@pytest.mark.parametrize("call", [PIPE, pf.read, pf.info, lambda source: pf.diagnose(source, PIPE(IMAGE))])
def test_a_bad_hugging_face_image_is_named_by_its_path(call):
    with pytest.raises(pf.DecodeError) as caught:
        call({"bytes": b"not an image", "path": "cats/7.jpg"})
    assert caught.value.name == "cats/7.jpg"


@pytest.mark.parametrize(
    ("source", "layout"), [(Foreign(PLANES), "CHW"), ({"bytes": encode(IMAGE), "path": None}, "HWC")]
)
def test_diagnose_takes_them_too(source, layout):
    best = pf.diagnose(source, PIPE(IMAGE), source_layout=layout)[0]
    np.testing.assert_allclose(best.pipeline(IMAGE), PIPE(IMAGE), atol=1e-5)


@pytest.mark.frameworks
@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
def test_torch_results_equal_torchs_own_rounding(dtype):
    import torch

    wanted = getattr(torch, dtype)
    expected, pipe = torch.from_numpy(PIPE(IMAGE)).to(wanted), PIPE.replace(dtype=wanted)
    assert pipe == pf.Pipeline.from_json(PIPE.replace(dtype=dtype).to_json())
    results = [
        pipe(IMAGE, to="torch"),
        pipe(IMAGE, out=torch.empty(3, 24, 32, dtype=wanted)),
        pipe.batch([IMAGE], to="torch")[0],
        pipe.crops(IMAGE, [(0, 0, 56, 40)], to="torch")[0],
        next(pipe.stream([IMAGE], batch_size=1, to="torch")).images[0],
        next(pipe.map([IMAGE], to="torch")),
        next(iter(pf.Loader([(IMAGE, 0)], pipe, batch_size=1, to="torch")))[0][0],
        next(iter(pf.Loader([(IMAGE, 0)], pipe, batch_size=1, device="cpu")))[0][0],
    ]
    for result in results:
        torch.testing.assert_close(result, expected, rtol=0, atol=0)


@pytest.mark.frameworks
def test_bfloat16_in_numpy_is_that_of_ml_dtypes():
    import ml_dtypes

    pipe, expected = PIPE.replace(dtype="bfloat16"), PIPE(IMAGE).astype(ml_dtypes.bfloat16)
    for result in pipe(IMAGE), next(iter(pf.Loader([IMAGE], pipe, batch_size=1)))[0][0]:
        assert result.dtype == expected.dtype
        np.testing.assert_array_equal(result, expected)


def test_batch_can_skip_bad_files():
    with pytest.warns(Warning, match="<bytes>"):
        batch = PIPE.batch([b"not an image", IMAGE], on_error="skip")
    np.testing.assert_array_equal(batch, [PIPE(IMAGE)])


@pytest.mark.parametrize("size", [64, (64, 64)])
def test_resize_without_upscale_leaves_small_images_alone(size):
    pipe, large = pf.Pipeline([pf.Resize(size, upscale=False)]), textured(100, 130)
    np.testing.assert_array_equal(pipe(IMAGE), PLANES)
    np.testing.assert_array_equal(pipe(large), pf.Pipeline([pf.Resize(size)])(large))
    assert pf.Pipeline.from_json(pipe.to_json()) == pipe
    np.testing.assert_array_equal(pf.resize(IMAGE, size, upscale=False), IMAGE)
    np.testing.assert_array_equal(pf.resize(large, size, upscale=False), pf.resize(large, size))


@pytest.mark.parametrize("mode", ["constant", "edge", "reflect"])
def test_one_number_pads_all_sides(mode):
    padded = pf.Pipeline([pf.Pad(4, mode=mode)])(IMAGE)
    np.testing.assert_array_equal(padded, np.pad(PLANES, [(0, 0), (4, 4), (4, 4)], mode))
    np.testing.assert_array_equal(pf.pad(PLANES, 4, mode=mode, layout="CHW"), padded)
    np.testing.assert_array_equal(pf.pad_backward(IMAGE, 4, mode=mode), pf.pad_backward(IMAGE, 4, 4, 4, 4, mode=mode))


@pytest.mark.frameworks
def test_one_number_pads_all_sides_in_the_torch_layer():
    from pixfeed.torch import Pad

    np.testing.assert_array_equal(Pad(4)(torch_tensor(PLANES)), np.pad(PLANES, [(0, 0), (4, 4), (4, 4)]))


@pytest.mark.parametrize("sides", [(4, 2), ((4, 2),), ([1, 2, 3, 4],)])
def test_other_forms_of_padding_are_told_the_two_that_work(sides):
    with pytest.raises(TypeError, match="one number for all sides, or four arguments"):
        pf.Pad(*sides)


@pytest.mark.parametrize("several", [[IMAGE, IMAGE], ("a.jpg", "b.jpg"), IMAGE[None], Foreign(IMAGE[None])])
def test_several_images_suggest_batch(several):
    with pytest.raises((TypeError, ValueError), match="use batch"):
        PIPE(several)


def test_a_glob_suggests_batch(tmp_path):
    with pytest.raises(TypeError, match="use batch"):
        PIPE(tmp_path.glob("*.jpg"))


def test_errors_describe_a_tensor():
    with pytest.raises(TypeError, match=re.escape("got a tensor of shape (1, 40, 56, 3)")):
        PIPE(Foreign(IMAGE[None]))


@pytest.mark.frameworks
def test_errors_name_bfloat16():
    with pytest.raises(ValueError, match="dtype float32, got a bfloat16 array"):
        PIPE(IMAGE, out=torch_tensor(PIPE(IMAGE)).bfloat16())


@pytest.mark.parametrize("name", ["Resize", "CenterCrop", "Letterbox", "PadTo", "RandomCrop", "RandomResizedCrop"])
def test_two_sides_suggest_the_tuple(name):
    step = getattr(pf, name)
    with pytest.raises(TypeError, match=re.escape(f"{name}((224, 256))")):
        step(224, 256)
    assert next(iter(inspect.signature(step).parameters)) == "size"
    assert copy.deepcopy(step(8)) == pickle.loads(pickle.dumps(step(8))) == dataclasses.replace(step(4), size=8)


def test_four_corners_suggest_the_tuple():
    with pytest.raises(TypeError, match=re.escape("Crop((0, 1, 8, 9))")):
        pf.Crop(0, 1, 8, 9)


@pytest.mark.parametrize(
    ("name", "numbers"), [("resize", (8, 9)), ("letterbox", (8, 9)), ("center_crop", (8, 9)), ("crop", (0, 1, 9, 9))]
)
def test_the_functions_suggest_the_tuple_too(name, numbers):
    function = getattr(pf, name)
    with pytest.raises(TypeError, match=re.escape(f"{name}(image, {numbers})")):
        function(IMAGE, *numbers)
    assert pickle.loads(pickle.dumps(function))(IMAGE, numbers).shape == (8, 9, 3)


def test_the_second_number_of_a_random_crop_may_be_padding():
    with pytest.raises(TypeError, match="put a Pad before it"):
        pf.RandomCrop(32, 4)


def test_a_subclass_may_take_two_sides():
    class Squash(pf.Resize):
        def __init__(self, height, width):
            super().__init__((height, width))

    assert Squash(3, 4).size == (3, 4)


def test_wrap_is_reached_as_the_readme_spells_it():
    result = run_python("import sys, pixfeed; print(pixfeed.transformers.wrap.__name__, 'transformers' in sys.modules)")
    assert result.stdout.split() == ["wrap", "False"], result.stderr


def test_copy_replace_changes_the_convention():
    replace = getattr(copy, "replace", pf.Pipeline.__replace__)  # from Python 3.13
    expected = pf.normalize(pf.resize(IMAGE, (24, 32), like="opencv"), pf.IMAGENET_MEAN, pf.IMAGENET_STD)
    np.testing.assert_array_equal(replace(PIPE, like="opencv", layout="HWC")(IMAGE), expected)


@pytest.mark.parametrize(
    ("name", "unneeded"),
    [
        ("read", "pixfeed.io.writing pixfeed.io.opening dataclasses PIL"),
        (
            "Pipeline",
            "pixfeed.steps.augment pixfeed.io.opening pixfeed.targets.moving pixfeed.video numpy.typing json pathlib",
        ),
        ("Loader", "pixfeed.processors.processor pixfeed.datasets.annotated pixfeed.datasets.table numpy.random email"),
    ],
)
def test_a_name_does_not_import_what_is_seldom_needed(name, unneeded):
    result = run_python(f"import sys, pixfeed; pixfeed.{name}; print(set({unneeded.split()}) & set(sys.modules))")
    assert result.stdout.strip() == "set()"


THREADS_IMPORT_AT_ONCE = """
import importlib.machinery, threading, time
import pixfeed as pf

def create_slowly(loader, spec):
    if spec.name == "pixfeed.datasets.table":
        reached.set()
        time.sleep(1)

reached = threading.Event()
importlib.machinery.SourceFileLoader.create_module = create_slowly
(thread := threading.Thread(target=lambda: pf.Table)).start()
reached.wait()
pf.Classifier
thread.join()
"""


def test_two_threads_may_be_the_first_to_use_a_name():
    result = run_python(THREADS_IMPORT_AT_ONCE)
    assert (result.returncode, result.stderr) == (0, "")


def test_no_package_imports_its_modules_if_others_do_too():
    """Python locks a module before its package, so a thread that starts from the package could deadlock with it."""
    root = Path(pf.__file__).parent
    sources = {path: path.read_text("utf-8") for path in root.rglob("*.py") if root / "cli" not in path.parents}
    for init in (path for path in sources if path.name == "__init__.py"):
        from_inside = "from {}.".format(".".join(init.parent.relative_to(root.parent).parts))
        if from_inside in sources[init]:
            outside = [
                path for path, text in sources.items() if from_inside in text and init.parent not in path.parents
            ]
            assert not outside, init
