import json

import numpy as np
import pytest

import pixfeed as pf
from tests.classify.builders import scores_by_index
from tests.support import textured, to_pillow

pytestmark = pytest.mark.frameworks

PICTURE = textured(50, 70)
SMALL = pf.Pipeline([pf.Resize((32, 32)), pf.Normalize(0.5, 0.25)])


def logits_of(classifier, source=PICTURE):
    return next(classifier.stream([source])).outputs


def small_module(channels=3):
    import torch
    from torch import nn

    torch.manual_seed(0)
    layers = nn.Conv2d(channels, 8, 3), nn.BatchNorm2d(8), nn.Dropout(), nn.AdaptiveAvgPool2d(2), nn.Flatten()
    return nn.Sequential(*layers, nn.Linear(32, 6))


def run_module(module, tensor):
    import torch

    with torch.no_grad():
        output = module.eval()(torch.as_tensor(tensor)[None])
    return getattr(output, "logits", output)[0].numpy()


def saved_vit(folder, model_class="ViTForImageClassification"):
    import transformers

    shape = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 8}
    module = getattr(transformers, model_class)(transformers.ViTConfig(image_size=32, num_labels=6, **shape))
    module.save_pretrained(folder)
    processor = transformers.ViTImageProcessor(size={"height": 32, "width": 32})
    processor.save_pretrained(folder)
    return module, processor


def edit_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize(
    ("settings", "dtype", "shard"),
    [
        ({}, "float32", "1GB"),
        ({"downsample_in_bottleneck": True, "downsample_in_first_stage": True}, "bfloat16", "1GB"),
        ({"layer_type": "basic"}, "float16", "5KB"),
        ({"layer_type": "basic", "embedding_size": 16, "num_channels": 1}, "float32", "1GB"),
    ],
)
def test_converted_resnets_equal_transformers(tmp_path, settings, dtype, shard):
    import torch
    import transformers

    torch.manual_seed(0)
    shape = {"embedding_size": 8, "hidden_sizes": [16, 16, 24], "depths": [2, 1, 2], "num_labels": 6} | settings
    module = transformers.ResNetForImageClassification(transformers.ResNetConfig(**shape))
    for name, tensor in module.state_dict().items():
        if "normalization" in name and tensor.is_floating_point():
            tensor.uniform_(0.3, 1.0)
    module.to(getattr(torch, dtype)).save_pretrained(tmp_path / "resnet", max_shard_size=shard)
    classifier = pf.Classifier(tmp_path / "resnet", pipeline=pf.Pipeline([pf.Resize((67, 90)), pf.Normalize(0.5, 0.1)]))
    assert "ONNX Runtime" in repr(classifier)
    np.testing.assert_allclose(
        logits_of(classifier), run_module(module.float(), classifier.pipeline(PICTURE)), atol=1e-4
    )


def test_a_transformers_folder_and_its_loaded_module(tmp_path):
    module, processor = saved_vit(tmp_path)
    expected = run_module(module, processor(to_pillow(PICTURE), return_tensors="pt").pixel_values[0])
    for model in tmp_path, type(module).from_pretrained(tmp_path):
        np.testing.assert_allclose(logits_of(pf.Classifier(model)), expected, atol=1e-6)


@pytest.mark.parametrize(("architecture", "arguments"), [("test_resnet", {}), ("test_vit", {"img_size": 64})])
def test_a_timm_folder_and_its_loaded_module(tmp_path, architecture, arguments):
    import timm

    module = timm.create_model(architecture, num_classes=3, **arguments)
    timm.models.save_for_hf(module, tmp_path, model_config={"label_names": list("abc")}, safe_serialization=True)
    transform = timm.data.create_transform(**timm.data.resolve_data_config(model=module))
    expected = run_module(module, transform(to_pillow(PICTURE)))
    for model in tmp_path, module:
        np.testing.assert_allclose(logits_of(pf.Classifier(model)), expected, atol=1e-6)
    assert pf.Classifier(tmp_path).labels == list("abc")


def test_a_config_cannot_make_timm_read_a_pickle(tmp_path, monkeypatch):
    import timm
    import torch

    module = timm.create_model("test_resnet", num_classes=3)
    timm.models.save_for_hf(module, tmp_path, safe_serialization="both")
    pickle = str(tmp_path / "pytorch_model.bin")
    edit_config(
        tmp_path, model_args={"checkpoint_path": pickle, "pretrained": True, "pretrained_cfg": {"file": pickle}}
    )
    monkeypatch.setattr(torch, "load", lambda *_, **__: pytest.fail("a pickle was opened"))
    assert len(pf.Classifier(tmp_path)(PICTURE)) == 3


def test_a_repositorys_code_is_never_run(tmp_path):
    saved_vit(tmp_path)
    (tmp_path / "custom.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    edit_config(tmp_path, auto_map={"AutoConfig": "custom.Config", "AutoModelForImageClassification": "custom.Model"})
    assert len(pf.Classifier(tmp_path)(PICTURE)) == 5
    edit_config(tmp_path, model_type="custom", architectures=["CustomForImageClassification"])
    with pytest.raises(ValueError, match="own code is never run"):
        pf.Classifier(tmp_path)
    assert not (tmp_path / "ran").exists()


def test_a_missing_head_is_not_filled_with_random_numbers(tmp_path):
    saved_vit(tmp_path, "ViTModel")
    edit_config(tmp_path, architectures=None)
    with pytest.raises(ValueError, match="weights lack classifier"):
        pf.Classifier(tmp_path)


@pytest.mark.parametrize("channels", [1, 3])
def test_a_module_runs_in_eval_mode_and_is_left_as_it_was(channels):
    import torch

    module, threads = small_module(channels), torch.get_num_threads()
    module[1].eval()
    classifier = pf.Classifier(module, pipeline=SMALL, scores="raw", threads=1)
    found = scores_by_index(classifier(PICTURE, top=6))
    assert [layer.training for layer in module][:3] == [True, False, True]
    assert torch.get_num_threads() == threads
    np.testing.assert_allclose(found, run_module(module, classifier.pipeline(PICTURE)), atol=1e-6)


def test_what_a_module_can_get_wrong():
    with pytest.raises(ValueError, match="not a single-image classifier"):
        pf.Classifier(small_module()[:2], pipeline=SMALL)
    with pytest.raises(ValueError, match="has 2 labels, but the model has 6 outputs"):
        pf.Classifier(small_module(), pipeline=SMALL, labels=["a", "b"])
    with pytest.raises(ValueError, match="device must be"):
        pf.Classifier(small_module(), pipeline=SMALL, device="abacus")


@pytest.mark.gpu
def test_cuda_agrees_with_the_cpu():
    module, pictures = small_module(), [textured(40, 50, seed=seed) for seed in range(70)]
    on_cpu, on_gpu = (pf.Classifier(module, pipeline=SMALL, device=device) for device in ("cpu", "cuda"))
    assert "cuda" in repr(on_gpu)
    assert next(module.parameters()).device.type == "cpu"
    for first, second in zip(on_cpu.stream(pictures), on_gpu.stream(pictures), strict=True):
        np.testing.assert_allclose(second.outputs, first.outputs, atol=2e-3)
    assert "cuda" in repr(pf.Classifier(module.cuda().half(), pipeline=SMALL))


def library_logits(name):
    """A function from a Pillow image to logits, by the model's own library."""
    if name.startswith("timm/"):
        import timm

        module = timm.create_model(f"hf-hub:{name}", pretrained=True)
        transform = timm.data.create_transform(**timm.data.resolve_data_config(model=module))
        return lambda image: run_module(module, transform(image))
    import transformers

    module = transformers.AutoModelForImageClassification.from_pretrained(name)
    processor = transformers.AutoImageProcessor.from_pretrained(name)
    return lambda image: run_module(module, processor(image, return_tensors="pt").pixel_values[0])


@pytest.mark.hub
@pytest.mark.parametrize("step", [50, pytest.param(1, marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", ["microsoft/resnet-50", "timm/resnet18.a1_in1k", "google/vit-base-patch16-224"])
def test_real_models_answer_as_their_libraries_do(corpus, name, step):
    from transformers.image_utils import load_image

    classifier, reference = pf.Classifier(name), library_logits(name)
    assert classifier.labels[1] == "goldfish, Carassius auratus"
    results = list(classifier.stream(sorted((corpus / "photos").iterdir())[::step]))
    assert len(results) == 200 // step
    for result in results:
        expected = reference(load_image(str(result.source)))
        assert result.predictions[0].index == expected.argmax(), result.source
        np.testing.assert_allclose(result.outputs, expected, rtol=0, atol=1e-3, err_msg=str(result.source))


@pytest.mark.hub
@pytest.mark.parametrize("name", ["facebook/dinov2-small", "facebook/detr-resnet-50"])
def test_real_models_of_other_kinds_are_refused(name):
    with pytest.raises(ValueError, match="not a single-image classifier"):
        pf.Classifier(name)
