"""The steps and the errors that a model's config leads to. The libraries themselves judge in the other files."""

import json
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import pixfeed as pf
from pixfeed import CenterCrop, Normalize, Pipeline, Resize
from tests.classify.mock_hub import MockHub
from tests.support import PILLOW_LIKE, encode, run_cli, run_python, textured

VIT = {"image_processor_type": "ViTImageProcessor"}
DETR = {"image_processor_type": "DetrImageProcessor"}
CONVNEXT = {"feature_extractor_type": "ConvNextFeatureExtractor", "size": 224}
DINO = {"image_processor_type": "BitImageProcessor", "size": {"shortest_edge": 256}, "crop_size": 224}
RESNET = {"input_size": [3, 224, 224], "test_input_size": [3, 288, 288], "crop_pct": 0.95, "test_crop_pct": 1.0}


def saved(folder, **files):
    for name, settings in files.items():
        (folder / f"{name}.json").write_text(json.dumps(settings))
    return folder


def of_transformers(folder, settings, **options):
    return Pipeline.from_pretrained(saved(folder, preprocessor_config=settings), **options)


def of_timm(folder, settings, **options):
    return Pipeline.from_pretrained(saved(folder, config={"architecture": "x", "pretrained_cfg": settings}), **options)


def test_timm_values_equal_the_recipe_written_with_pillow(tmp_path):
    image = textured(301, 403)
    resized = np.asarray(Image.fromarray(image).resize((314, 235), Image.Resampling.BICUBIC))[6:230, 45:269]
    expected = (resized / np.float32(255) - np.float32(pf.IMAGENET_MEAN)) / np.float32(pf.IMAGENET_STD)
    assert np.array_equal(of_timm(tmp_path, RESNET, like=PILLOW_LIKE)(image), expected.transpose(2, 0, 1))


@pytest.mark.parametrize(
    ("settings", "size", "resize", "crop"),
    [
        ({}, None, {"size": 256}, CenterCrop(224)),
        ({"crop_pct": None, "crop_mode": None}, "test", {"size": 256}, CenterCrop(224)),
        (RESNET, "test", {"size": 288}, CenterCrop(288)),
        (RESNET, 160, {"size": 168}, CenterCrop(160)),
        (RESNET, (95, 190), {"size": (100, 200), "sizing": "cover"}, CenterCrop((95, 190))),
        ({"crop_mode": "squash"}, None, {"size": (256, 256)}, CenterCrop(224)),
        (
            {"crop_mode": "border"},
            None,
            {"size": (256, 256), "sizing": "contain"},
            CenterCrop(224, fill=(124, 116, 104)),
        ),
    ],
)
def test_timm_steps(tmp_path, settings, size, resize, crop):
    steps = [Resize(**resize, interpolation="bicubic"), crop, Normalize(pf.IMAGENET_MEAN, pf.IMAGENET_STD)]
    assert of_timm(tmp_path, settings, size=size) == Pipeline(steps, background=None)


def test_train_gives_a_crop_and_a_flip_at_the_models_size_and_statistics(tmp_path):
    settings = {**RESNET, "input_size": [3, 160, 192], "mean": [0.5] * 3, "std": [0.25] * 3}
    steps = [pf.RandomResizedCrop((160, 192), interpolation="bicubic"), pf.RandomFlip()]
    assert of_timm(tmp_path, settings, train=True) == Pipeline(
        [*steps, Normalize([0.5] * 3, [0.25] * 3)], background=None
    )
    for name, config, size in ("dino", DINO, None), ("detr", DETR, 64):
        (tmp_path / name).mkdir()
        evaluate, train = (of_transformers(tmp_path / name, config, size=size, train=each) for each in (False, True))
        assert train(textured(50, 70)).shape == (3, size or 224, size or 224)
        assert (train.like, train.steps[-1]) == (evaluate.like, evaluate.steps[-1])
    with pytest.raises(ValueError, match="train=True needs a size"):
        of_transformers(tmp_path / "detr", DETR, train=True)


def test_a_flat_timm_config_means_the_same(tmp_path):
    nested = of_timm(tmp_path, RESNET)
    flat = {"architecture": "resnet18", "labels": ["a", "b"], "num_features": 512, **RESNET}
    assert Pipeline.from_pretrained(saved(tmp_path, config=flat)) == nested


@pytest.mark.parametrize(
    ("like", "rounding", "arithmetic"), [(None, "floor", "fused"), ("pillow", "floor-pad-ceil", "double-scale")]
)
def test_transformers_back_ends(tmp_path, like, rounding, arithmetic):
    steps = [
        Resize(256, interpolation="bicubic"),
        CenterCrop(224, rounding=rounding),
        Normalize(0.5, 0.5, scale=1 / 255, arithmetic=arithmetic),
    ]
    assert of_transformers(tmp_path, CONVNEXT, like=like) == Pipeline(steps, like=like or "torch", background=None)


@pytest.mark.parametrize(
    ("settings", "size", "resized", "shape"),
    [
        (VIT, 384, (384, 384), (384, 384)),
        (VIT, (32, 64), (32, 64), (32, 64)),
        ({**VIT, "do_resize": False}, 32, (32, 32), (32, 32)),
        ({**VIT, "size": {"shortest_edge": 50}}, 30, 30, (30, 40)),
        ({"image_processor_type": "DeiTImageProcessor"}, 112, (128, 128), (112, 112)),
        ({"image_processor_type": "CLIPImageProcessor"}, 336, 336, (336, 336)),
        (DINO, 448, 512, (448, 448)),
        (DINO, (112, 224), (128, 256), (112, 224)),
        (CONVNEXT, 112, 128, (112, 112)),
        (CONVNEXT, 384, (384, 384), (384, 384)),
        (DETR, 600, 600, (600, 800)),
        ({**DETR, "pad_size": 1333}, 400, 240, (400, 400)),
        ({**DETR, "size": {"max_height": 9, "max_width": 9}, "pad_size": 9}, 40, (40, 40), (40, 40)),
        (DETR, (64, 64), (64, 64), (64, 64)),
        ({**DETR, "size": {"max_height": 9, "max_width": 9}}, 40, (40, 40), (30, 40)),
    ],
)
def test_size_sets_the_input_size_and_keeps_the_margin(tmp_path, settings, size, resized, shape):
    pipe = of_transformers(tmp_path, settings, size=size)
    assert pipe.steps[0].size == resized
    assert pipe.output_shape((300, 400)) == (3, *shape)


def test_only_processors_that_convert_to_rgb_put_white_behind(tmp_path):
    clear = encode(np.zeros((8, 8, 4), np.uint8))
    for settings, level in (DINO, 255), (VIT, 0), ({**VIT, "do_convert_rgb": True}, 255):
        pipe = of_transformers(tmp_path, settings)
        assert (pipe.restore(pipe(clear)) == level).all()


def test_which_file_wins(tmp_path):
    def height():
        return Pipeline.from_pretrained(tmp_path).output_shape((50, 50))[1]

    saved(tmp_path, config={"model_type": "swin"}, preprocessor_config={"size": 10}, processor_config={"a": 1})
    assert height() == 10
    saved(tmp_path, processor_config={"image_processor": {"size": 20}})
    assert height() == 20
    saved(tmp_path, config={"model_type": "timm_wrapper", "pretrained_cfg": {"input_size": [3, 30, 30]}})
    assert height() == 30


def test_settings_that_cannot_change_pixels_pass(tmp_path):
    extras = {"processor_class": "P", "_valid_processor_keys": ["a"], "comment": "new", "do_blur": False, "gamma": None}
    assert of_transformers(tmp_path, {**VIT, **extras, "reduce_labels": True}) == of_transformers(tmp_path, VIT)


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"image_processor_type": "Owlv2ImageProcessor"}, "Owlv2ImageProcessor.*ViT, DeiT"),
        ({"image_processor_type": "Qwen2VLImageProcessor"}, "Processor.from_pretrained"),
        ({"feature_extractor_type": "WhisperFeatureExtractor"}, "WhisperFeatureExtractor"),
        ({"size": 224}, "no image_processor_type"),
        ({**VIT, "auto_map": {"AutoImageProcessor": "own.Processor"}}, "own.Processor"),
        ({**VIT, "do_flip_channel_order": True}, "do_flip_channel_order"),
        ({**VIT, "size_divisor": 32, "gamma": 2.2}, "size_divisor.*gamma"),
        ({**VIT, "resize_mode": "longest"}, "resize_mode"),
        ({**VIT, "data_format": "channels_last"}, "data_format"),
        ({**VIT, "do_resize": "false"}, "do_resize"),
        ({**VIT, "size": {"longest_edge": 224}}, "longest_edge"),
        ({**VIT, "size": None}, "size"),
        ({**VIT, "size": 0}, "size"),
        ({**VIT, "size": "224"}, "size"),
        ({**VIT, "resample": None}, "resample"),
        ({**VIT, "resample": 6}, "resample"),
        ({**VIT, "resample": 4}, "like='pillow'"),
        ({**VIT, "do_center_crop": True}, "crop_size"),
        ({**VIT, "image_mean": None}, "image_mean"),
        ({**VIT, "image_mean": [0.1, 0.2]}, "mean"),
        ({**VIT, "image_std": 0}, "std"),
        ({**VIT, "do_pad": True, "pad_size": {"shortest_edge": 300}}, "pad_size"),
        ({**CONVNEXT, "crop_pct": 0}, "crop_pct"),
        ({**CONVNEXT, "size": [224, 224]}, "shortest_edge"),
    ],
)
def test_transformers_errors_name_the_file_and_the_setting(tmp_path, settings, named):
    with pytest.raises(ValueError, match=f"preprocessor_config.json: .*{named}"):
        of_transformers(tmp_path, settings)


@pytest.mark.parametrize(
    "settings",
    [
        {"crop_mode": "rrc"},
        {"interpolation": "random"},
        {"crop_pct": -1},
        {"crop_border_pixels": 4},
        {"input_size": [224, 224]},
        {"input_size": [4, 224, 224]},
        {"mean": [2, 2, 2], "crop_mode": "border"},
    ],
)
def test_timm_errors_name_the_file_and_the_setting(tmp_path, settings):
    with pytest.raises(ValueError, match=f"config.json: .*{next(iter(settings))}"):
        of_timm(tmp_path, settings)


_JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-3, 500) | st.just(10**400) | st.floats() | st.text(max_size=3),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["height", "width", "shortest_edge"]), inner)
    ),
    max_leaves=4,
)
_NAMES = (
    "size crop_size pad_size resample image_mean rescale_factor do_resize crop_pct max_size auto_map input_size mean"
)


@given(st.sampled_from([VIT, DETR, CONVNEXT, DINO, RESNET]), st.data(), _JSON, st.sampled_from([None, 64, (32, 48)]))
def test_any_value_gives_a_pipeline_or_names_the_file(tmp_path_factory, base, data, value, size):
    settings = {**base, data.draw(st.sampled_from([*base, *_NAMES.split()])): value}
    try:
        outcome = (of_timm if base is RESNET else of_transformers)(tmp_path_factory.mktemp("m"), settings, size=size)
    except ValueError as error:
        outcome = str(error)
    assert isinstance(outcome, Pipeline) or "config.json: " in outcome


@pytest.mark.parametrize("text", ["", "{", "[1]", "[" * 100_000, "version https://git-lfs"], ids=lambda text: text[:9])
def test_a_damaged_file_is_named(tmp_path, text):
    (tmp_path / "config.json").write_text(text)
    with pytest.raises(ValueError, match=r"config\.json: .*JSON"):
        Pipeline.from_pretrained(tmp_path)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_on_windows(tmp_path, encoding):
    expected = of_transformers(tmp_path, DINO)
    (tmp_path / "preprocessor_config.json").write_text(json.dumps(DINO, indent=1), encoding, newline="\r\n")
    assert Pipeline.from_pretrained(str(tmp_path)) == expected


@pytest.mark.parametrize(
    "files", [{}, {"config": {"model_type": "vit"}}, {"config": {"architecture": "own", "pretrained_cfg": None}}]
)
def test_a_model_that_states_no_preprocessing(tmp_path, files):
    with pytest.raises(FileNotFoundError, match=r"preprocessor_config\.json"):
        Pipeline.from_pretrained(saved(tmp_path, **files))


@pytest.mark.parametrize(
    "options", [{"like": "opencv"}, {"size": "train"}, {"size": "test"}, {"size": 0}, {"size": (1, 2, 3)}]
)
def test_wrong_arguments(tmp_path, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        of_transformers(tmp_path, VIT, **options)


def test_the_result_survives_json_and_pickle(tmp_path):
    for pipe in (
        of_transformers(tmp_path, DINO),
        of_transformers(tmp_path, DETR),
        of_timm(tmp_path, {"crop_mode": "border"}),
    ):
        assert Pipeline.from_json(pipe.to_json()) == pipe == pickle.loads(pickle.dumps(pipe))


def test_a_folder_needs_no_library_and_no_hub_client(tmp_path):
    code = (
        "import sys, pixfeed; pixfeed.Pipeline.from_pretrained(sys.argv[1]); "
        "print(sorted({'torch', 'torchvision', 'timm', 'transformers', 'huggingface_hub'} & set(sys.modules)))"
    )
    assert run_python(code, saved(tmp_path, preprocessor_config=VIT)).stdout == "[]\n"


def test_prepare_takes_a_model(tmp_path):
    expected = of_timm(tmp_path, RESNET, size=32)(image := textured(40, 50))
    (tmp_path / "a.png").write_bytes(encode(image))
    result = run_cli("prepare", "a.png", "--model", tmp_path, "--size", 32, "-o", "out.npy", cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    assert np.array_equal(np.load(tmp_path / "out.npy"), expected[None])


_ASK_THE_HUB = """
import sys, pixfeed
for argument in sys.argv[1:]:
    name, _, revision = argument.partition("@")
    try:
        print(pixfeed.Pipeline.from_pretrained(name, revision=revision or None).output_shape((9, 9)))
    except (OSError, ValueError) as error:
        print(type(error).__name__, error)
"""


def test_the_hub_and_its_errors(tmp_path):
    def answers(*names):
        return run_python(_ASK_THE_HUB, *names, env=hub.environment, cwd=tmp_path).stdout.splitlines()

    hub = MockHub(tmp_path)
    try:
        hub.add("own/vit", {"preprocessor_config.json": json.dumps(VIT), "model.safetensors": "weights"})
        hub.add("own/odd", {"preprocessor_config.json": json.dumps({**VIT, "do_blur": True})})
        found, tagged, odd, unknown, no_revision = answers("own/vit", "own/vit@v1", "own/odd", "own/none", "own/vit@v9")
    finally:
        hub.stop()
    cached, unreachable = answers("own/vit", "own/other")
    assert found == tagged == cached == "(3, 224, 224)"
    assert set(hub.downloads()) == {"preprocessor_config.json"}
    assert odd.startswith("ValueError own/odd/preprocessor_config.json: unknown setting")
    assert unknown.startswith("FileNotFoundError own/none")
    assert no_revision.startswith("FileNotFoundError own/vit has no revision 'v9'")
    assert unreachable.startswith("ConnectionError own/other")


@pytest.mark.parametrize(
    ("filename", "text"),
    [
        (
            "preprocessor_config.json",
            '{"image_processor_type": "ViTImageProcessor", "size": {"height": N, "width": N}}',
        ),
        ("config.json", '{"architecture": "resnet18", "pretrained_cfg": {"input_size": [3, N, N]}}'),
    ],
)
def test_a_size_may_be_written_as_a_whole_float(tmp_path, filename, text):
    def imported(size):
        (tmp_path / filename).write_text(text.replace("N", size))
        return pf.Pipeline.from_pretrained(tmp_path)

    assert imported("32.0") == imported("32")
    with pytest.raises(ValueError, match=r"32\.5"):
        imported("32.5")


def test_a_convention_that_no_config_has_says_why_it_is_refused(tmp_path):
    with pytest.raises(ValueError, match="with a model's config, like must be one of 'torch', 'pillow'"):
        Pipeline.from_pretrained(tmp_path, like="opencv")
