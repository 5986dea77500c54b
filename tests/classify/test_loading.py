import json

import numpy as np
import pytest

import pixfeed as pf
from tests.classify.builders import CLASSES, colour_model, linear_logits, linear_model, resnet_folder, scores_by_index
from tests.support import run_python, textured, to_pillow

PICTURE = textured(50, 70)
OWN = pf.Pipeline([pf.Letterbox((16, 16)), pf.Normalize(0.2, 0.3)], output_channels="BGR")


def test_a_bare_file_needs_a_preset_which_is_fitted_to_it(tmp_path):
    model = linear_model(tmp_path / "model.onnx", (1, 3, 28, 28))
    with pytest.raises(ValueError, match="does not say how to preprocess.*pipeline="):
        pf.Classifier(model)
    classifier = pf.Classifier(model, pipeline="imagenet", scores="raw")
    pixels = np.asarray(to_pillow(PICTURE).resize((44, 32), 2))[2:30, 8:36] / 255
    expected = linear_logits(((pixels - pf.IMAGENET_MEAN) / pf.IMAGENET_STD).transpose(2, 0, 1))
    np.testing.assert_allclose(scores_by_index(classifier(PICTURE, top=CLASSES)), expected, atol=1e-4)
    assert classifier.labels == list("0123456")


@pytest.mark.parametrize("shape", [("n", 3, 224, 224), ("n", 3, "h", "w"), ("n", "channels", "h", "w")])
def test_a_preset_is_unchanged_where_it_fits(tmp_path, shape):
    classifier = pf.Classifier(colour_model(tmp_path / "model.onnx", shape), pipeline="imagenet")
    np.testing.assert_array_equal(classifier.pipeline(PICTURE), pf.Pipeline.preset("imagenet")(PICTURE))


@pytest.mark.parametrize("preset", ["imagenet", "clip-openai", "inception", "yolo", "megengine"])
@pytest.mark.parametrize(
    ("shape", "dtype"), [((3, 12, 40), "float32"), ((40, 12, 3), "uint8"), ((1, 9, 9), "float16"), ((9, 8, 1), "uint8")]
)
def test_a_preset_is_fitted_to_the_model(tmp_path, preset, shape, dtype):
    classifier = pf.Classifier(linear_model(tmp_path / "model.onnx", ("n", *shape), dtype), pipeline=preset)
    for picture in PICTURE, PICTURE.transpose(1, 0, 2):
        tensor = classifier.pipeline(picture // 2 + 64)
        assert (tensor.shape, tensor.dtype) == (shape, dtype)
        assert dtype != "uint8" or tensor.all()  # no crop reached past the picture
        assert len(classifier(picture)) == 5


@pytest.mark.parametrize("name", ["net.pipeline.json", "net.json", "pipeline.json"])
def test_a_pipeline_beside_the_model_wins_over_its_config(tmp_path, name):
    model = linear_model(tmp_path / "net.onnx")
    (tmp_path / name).write_text(OWN.to_json())
    (tmp_path / "preprocessor_config.json").write_text('{"image_processor_type": "ViTImageProcessor", "size": 16}')
    for given in model, tmp_path:
        np.testing.assert_array_equal(pf.Classifier(given).pipeline(PICTURE), OWN(PICTURE))
    assert not np.array_equal(pf.Classifier(model, pipeline="imagenet").pipeline(PICTURE), OWN(PICTURE))


def test_an_export_folder_supplies_preprocessing_and_labels(tmp_path):
    model = linear_model(tmp_path / "onnx" / "model.onnx")
    (tmp_path / "preprocessor_config.json").write_text('{"image_processor_type": "ViTImageProcessor", "size": 224}')
    (tmp_path / "config.json").write_text(json.dumps({"id2label": dict(enumerate("abcdefg"))}))
    for given in model, tmp_path:
        classifier = pf.Classifier(given)
        assert classifier.labels == list("abcdefg")
        np.testing.assert_array_equal(
            classifier.pipeline(PICTURE), pf.Pipeline.from_pretrained(tmp_path, size=16)(PICTURE)
        )


@pytest.mark.parametrize(
    ("steps", "dtype", "message"),
    [
        ([pf.Resize((8, 8))], "float32", r"takes 16x16 pictures, but the pipeline makes 8x8"),
        ([pf.Resize(16)], "float32", "takes 16x16 pictures, but the pipeline makes"),
        ([pf.Resize((16, 16)), pf.Normalize()], "uint8", "takes uint8"),
    ],
)
def test_a_given_pipeline_is_never_bent_to_fit(tmp_path, steps, dtype, message):
    with pytest.raises(ValueError, match=message):
        pf.Classifier(linear_model(tmp_path / "model.onnx", dtype=dtype), pipeline=pf.Pipeline(steps))


def test_a_choice_among_onnx_files(tmp_path):
    linear_model(tmp_path / "a.onnx")
    colour_model(tmp_path / "b.onnx")
    with pytest.raises(ValueError, match="several ONNX files.*a.onnx, b.onnx"):
        pf.Classifier(tmp_path, pipeline=OWN)
    assert len(pf.Classifier(tmp_path, pipeline=OWN, onnx_file="b.onnx").labels) == 3


@pytest.mark.parametrize(
    ("files", "given", "message"),
    [
        ({}, "", "holds no model"),
        ({"model.onnx": "<html>"}, "model.onnx", "cannot be loaded as an ONNX model"),
        ({"model.onnx": ""}, "", "cannot be loaded as an ONNX model"),
        ({"model.pt": ""}, "model.pt", "is a pickle"),
        ({"config.json": '{"model_type": "resnet"}', "pytorch_model.bin": ""}, "", "is a pickle"),
        ({"config.json": '{"model_type": "resnet"}', "model.safetensors": "cut"}, "", "not a whole safetensors"),
        ({"config.json": '{"architectures": ["DetrForObjectDetection"]}'}, "", "not a single-image classifier"),
        ({"config.json": "{"}, "", "not valid JSON"),
        ({"model.safetensors": ""}, "", "has no config.json"),
    ],
)
def test_what_is_not_a_model(tmp_path, files, given, message):
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    with pytest.raises(ValueError, match=message):
        pf.Classifier(tmp_path / given)


def test_a_resnet_is_converted_once_and_without_torch(tmp_path, model_cache):
    folder = resnet_folder(tmp_path / "resnet")
    first = pf.Classifier(folder)(PICTURE)
    (cached,) = model_cache.iterdir()
    cached.unlink()
    code = (
        "import sys; sys.modules.update(dict.fromkeys(sys.argv[2:])); import pixfeed as pf; "
        "from tests.support import textured; print(pf.Classifier(sys.argv[1])(textured(50, 70)))"
    )
    assert run_python(code, folder, "torch", "transformers", "huggingface_hub").stdout.strip() == str(first)
    assert list(model_cache.iterdir()) == [cached]
    assert run_python(code, folder, "torch", "onnx", "safetensors").stdout.strip() == str(first)


def test_new_weights_are_not_served_from_the_cache(tmp_path, model_cache):
    before = pf.Classifier(resnet_folder(tmp_path / "resnet"))(PICTURE)
    assert pf.Classifier(resnet_folder(tmp_path / "resnet", seed=1))(PICTURE) != before
    assert len(list(model_cache.iterdir())) == 1


def test_a_damaged_or_unwritable_cache_changes_nothing(tmp_path, model_cache, monkeypatch):
    folder = resnet_folder(tmp_path / "resnet")
    expected = pf.Classifier(folder)(PICTURE)
    (cached,) = model_cache.iterdir()
    whole = cached.read_bytes()
    cached.write_bytes(whole[: len(whole) // 2])
    assert pf.Classifier(folder)(PICTURE) == expected
    assert cached.read_bytes() == whole
    monkeypatch.setenv("PIXFEED_CACHE", str(cached / "below-a-file"))
    with pytest.warns(UserWarning, match="not cached"):
        assert pf.Classifier(folder)(PICTURE) == expected


@pytest.mark.parametrize(("depths", "message"), [([2], "lack resnet.encoder"), ([0], "no place for"), ("x", "depths")])
def test_a_config_that_disagrees_with_its_weights(tmp_path, depths, message):
    with pytest.raises(ValueError, match=message):
        pf.Classifier(resnet_folder(tmp_path / "resnet", depths=depths))
