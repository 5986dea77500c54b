"""Every video processor class of the installed transformers, against pixfeed."""

import copy
import functools
import json
import pickle
import random
import re
import warnings
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import pixfeed as pf
from pixfeed.processors.config import known_settings
from pixfeed.processors.families.frame_sampling import Timing
from pixfeed.processors.families.known import VIDEOS
from pixfeed.processors.settings import as_json
from pixfeed.transformers import FallbackWarning, wrap
from tests.processors.cases import CHANGES, exact, long, short
from tests.processors.oracle import assert_same, difference, outcome
from tests.video.making import decoded, moving, video_bytes

pytestmark = pytest.mark.frameworks

_AREAS = [{"size": short(28 * 28 * 4, 28 * 28 * 60)}, {"size": short(60000, 90000), "patch_size": 4, "merge_size": 3}]
_CAPPED = {"size": short(1000, 90000), "cap_pixels_per_frame": True, "max_video_tokens": 6}
_GEMMA4 = [{"patch_size": 2, "num_frames": 5}]
_CROPPED = [{"size": short(40), "crop_size": exact(36)}]
SMALL = {
    **dict.fromkeys(["CohereCompassVideo", "Qwen3VLVideo"], (*_AREAS, _CAPPED)),
    **dict.fromkeys(["Cosmos3EdgeVideo", "Glm4vVideo", "Glm46VVideo", "GlmgaVideo", "Ovis2_5Video"], _AREAS),
    **dict.fromkeys(["Gemma4Video", "Gemma4UnifiedVideo"], _GEMMA4),
    "EmbeddingGemma2Video": [{"patch_size": 2}, {"patch_size": 2, "max_frames": 2, "fps": 9}],
    "Kimi_K25Video": [{"max_patches": 12}, {"max_patches": 30, "fps": 7}],
    "MiniMaxM3VLVideo": [{"max_pixels": 4000}, {"min_pixels": 9000, "vision_segment_max_frames": None}],
    "MuseGlimmerVideo": [{"max_video_frame_tokens": 5}],
    "PeVideoVideo": [{"size": exact(30, 40), "do_resize": True, "do_rescale": True}, {}],
    "Qwen2VLVideo": [*_AREAS, _CAPPED, {"min_pixels": 900, "max_pixels": 4000, "temporal_patch_size": 4}],
    "SmolVLMVideo": [
        {"size": long(51), "max_image_size": long(32)},
        {"max_image_size": long(32), "video_sampling": {"fps": 3, "max_frames": 4, "video_size": long(40)}},
    ],
    "VJEPA2Video": [{"crop_size": 32}],
    **dict.fromkeys(
        ["LlavaNextVideoVideo", "TimesformerVideo", "VideoLlavaVideo", "VideoMAEVideo", "VivitVideo"], _CROPPED
    ),
}
SAMPLINGS = [{}, {"fps": 1}, {"fps": 7.5}, {"num_frames": 6, "fps": None}, {"num_frames": 21, "fps": None}]


def small(name):
    return SMALL.get(name, [{"size": exact(30, 44)}])


def config_of(name, *settings):
    return functools.reduce(dict.__or__, settings, {"video_processor_type": f"{name}Processor"})


def original(config):
    import transformers

    return getattr(transformers, config["video_processor_type"]).from_dict(copy.deepcopy(config))


def metadata_of(count, fps=10):
    return {"total_num_frames": count, "fps": fps, "duration": count / fps}


@functools.cache
def requests():
    """Each has videos and their metadata."""
    wide, tall = np.stack(moving(23, 50, 90)), np.stack(moving(14, 77, 41))
    return {
        "one": (wide, metadata_of(23)),
        "channels first": ([tall.transpose(0, 3, 1, 2)], [metadata_of(14)]),
        "two alike": (np.stack([wide, wide[::-1]]), [metadata_of(23)] * 2),
        "unlike": ([wide, tall], [metadata_of(23), metadata_of(14, 6)]),
        "pillow": ([Image.fromarray(frame) for frame in tall], metadata_of(14)),
        "grey": (wide[..., :1], metadata_of(23)),
        "no metadata": (wide, None),
    }


def compare(config, cases, **options):
    """Lists what is wrong, and what pixfeed refuses though transformers does it. Counts what is equal."""
    theirs, ours = outcome(lambda: original(config)), outcome(lambda: pf.Processor.from_pretrained(config))
    wrong, refused, equal = [], [], 0
    for case in cases:
        videos, metadata = requests()[case]
        arguments = {"videos": videos, "video_metadata": metadata, "return_tensors": "pt"} | options
        expected, found = (
            each if isinstance(each, Exception) else outcome(functools.partial(each, **copy.deepcopy(arguments)))
            for each in (theirs, ours)
        )
        if isinstance(found, Exception):
            if not isinstance(found, ValueError) or not isinstance(expected, Exception):
                (refused if isinstance(found, ValueError) else wrong).append(f"{config}, {case}: {found!r}")
        elif not isinstance(expected, Exception):
            text = difference(found, expected)
            wrong, equal = wrong + [f"{config}, {case}: {text}"] * bool(text), equal + (not text)
    return wrong, refused, equal


@pytest.fixture(autouse=True, scope="module")
def quiet():
    import transformers

    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()
    yield
    transformers.logging.set_verbosity(verbosity)


@pytest.mark.parametrize("name", VIDEOS)
def test_the_defaults_are_the_classs(name):
    theirs, ours = original(config_of(name)), pf.Processor.from_pretrained(config_of(name)).settings
    for key, value in ours.items():
        stated = getattr(theirs, key, None)
        stated = as_json(dict(stated) if type(stated).__name__ == "SizeDict" else stated)
        assert value == stated or value is None or (not value and not stated), key
    passed_apart = {"device", "input_data_format", "return_tensors", "video_metadata"}
    assert set(theirs.valid_kwargs.__annotations__) - known_settings(name) <= passed_apart


@pytest.mark.parametrize("name", VIDEOS)
def test_every_kind_of_request(name):
    for place, settings in enumerate(small(name)):
        cases = [case for case in requests() if (name, case) != ("PeVideoVideo", "unlike")]  # it does not pad
        wrong, refused, equal = compare(config_of(name, settings), ["one", "channels first"] if place else cases)
        assert wrong + refused == []
        assert equal >= 2


@pytest.mark.slow
@pytest.mark.parametrize("name", VIDEOS)
def test_changed_settings_are_followed_or_refused(name):
    outcomes = [compare(config_of(name, small(name)[0], change), ["channels first"]) for change in CHANGES]
    assert [text for wrong, _, _ in outcomes for text in wrong] == []


@pytest.mark.slow
@pytest.mark.parametrize("name", VIDEOS)
def test_sampling_in_a_call(name):
    config = config_of(name, small(name)[-1] if name == "SmolVLMVideo" else small(name)[0])
    outcomes = [compare(config, ["one"], do_sample_frames=True, **sampling) for sampling in SAMPLINGS]
    assert [text for wrong, refused, _ in outcomes for text in wrong + refused] == []
    assert any(equal for _, _, equal in outcomes)


@pytest.mark.slow
@pytest.mark.parametrize("name", {family.sampler: name for name, family in VIDEOS.items()}.values())
def test_sampling_at_any_length(name):
    """A rule's rounding shows only at some lengths and rates."""
    from transformers.video_utils import VideoMetadata

    draw, compared = random.Random(name), 0
    for sampling in [*SAMPLINGS, {"num_frames": 64, "fps": 2}]:
        config = config_of(name, sampling)
        theirs, settings = original(config), pf.Processor.from_pretrained(config)._config
        for _ in range(60):
            count = draw.choice([draw.randint(1, 40), draw.randint(1, 900), draw.randint(1, 60000)])
            facts = metadata_of(count, draw.choice([5, 24, 25, 30, 30000 / 1001, 59.94]))
            arguments = theirs._merge_and_standardize_kwargs()
            expected = outcome(functools.partial(theirs.sample_frames, metadata=VideoMetadata(**facts), **arguments))
            if not isinstance(expected, Exception):
                assert (
                    VIDEOS[name].sampler(settings, Timing(*facts.values())).numbers == np.asarray(expected).tolist()
                ), (
                    config,
                    facts,
                )
                compared += 1
    assert compared >= 50


@pytest.mark.parametrize("name", VIDEOS)
def test_files_and_wrap(name, tmp_path):
    (path := tmp_path / "a.mp4").write_bytes(data := video_bytes(rate=10))
    config = config_of(name, small(name)[-1] if name == "SmolVLMVideo" else small(name)[0])
    theirs, ours = original(config), pf.Processor.from_pretrained(config)
    for returned in None, "pt":
        expected = theirs(decoded(data), video_metadata=metadata_of(50), return_tensors=returned)
        with warnings.catch_warnings(action="error", category=FallbackWarning):
            assert_same(wrap(theirs)(videos=[str(path)], return_tensors=returned), expected)
    assert_same(ours(videos=[data], return_tensors="pt", threads=3), expected)
    assert ours.info(path).shapes == {key: tuple(value.shape) for key, value in expected.items()}


def test_a_whole_processor_gets_the_frames_times(tmp_path):
    import transformers
    from tokenizers import Tokenizer, models

    (path := tmp_path / "a.mp4").write_bytes(data := video_bytes(rate=10))
    special = ["<|video_pad|>", "<|image_pad|>", "<|vision_start|>", "<|vision_end|>"]
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=Tokenizer(models.BPE({each: n for n, each in enumerate("<>. 0123456789secondw")}, [])),
        extra_special_tokens=special,
    )
    video = original(config_of("Qwen3VLVideo", _AREAS[0]))
    whole = transformers.Qwen3VLProcessor(transformers.Qwen2VLImageProcessor(), tokenizer, video)
    prompt = {"text": ["<|vision_start|><|video_pad|><|vision_end|>"], "return_tensors": "pt"}
    expected = whole(videos=[decoded(data)], video_metadata=[metadata_of(50)], **prompt)
    with warnings.catch_warnings(action="error", category=FallbackWarning):
        assert_same(pickle.loads(pickle.dumps(wrap(whole)))(videos=[str(path)], **prompt), expected)

    whole.save_pretrained(tmp_path)
    ours = pickle.loads(pickle.dumps(pf.Processor.from_pretrained(tmp_path)))
    both = ours(decoded(data)[0], videos=path, return_tensors="pt", return_metadata=True)
    assert_same(both.pixel_values_videos, expected["pixel_values_videos"])
    assert_same(both.pixel_values, whole.image_processor(decoded(data)[0], return_tensors="pt")["pixel_values"])
    info = ours.info(video=path)
    assert info.tokens == (expected["input_ids"] == whole.video_token_id).sum()
    assert list(info.frames) == both.video_metadata[0].frames_indices == [0, 5, 11, 16, 22, 27, 33, 38, 44, 49]


def test_loading_as_auto_video_processor_does(tmp_path):
    import transformers

    video = requests()["channels first"][0]
    folders = {
        "video_preprocessor_config.json": config_of("VJEPA2Video", {"crop_size": 32}),
        "preprocessor_config.json": {
            "image_processor_type": "Qwen2VLImageProcessor",
            "max_pixels": 4000,
            "min_pixels": 99,
        },
    }
    for file, config in folders.items():
        (folder := tmp_path / file[:5]).mkdir()
        (folder / file).write_text(json.dumps(config))
        expected = transformers.AutoVideoProcessor.from_pretrained(folder)(video, return_tensors="pt")
        assert_same(pf.Processor.from_pretrained(folder)(videos=video, return_tensors="pt"), expected)


@pytest.mark.hub
@pytest.mark.parametrize("model", ["HuggingFaceTB/SmolVLM2-256M-Video-Instruct", "facebook/vjepa2-vitl-fpc64-256"])
def test_published_models(model):
    import transformers

    data, options = video_bytes(rate=10), {"do_sample_frames": True, "num_frames": 3, "return_tensors": "pt"}
    theirs = transformers.AutoVideoProcessor.from_pretrained(model)
    expected = theirs(decoded(data), video_metadata=metadata_of(50), **options)
    assert_same(pf.Processor.from_pretrained(model)(videos=data, **options), expected)
    with warnings.catch_warnings(action="error", category=FallbackWarning):
        assert_same(wrap(theirs)(decoded(data), video_metadata=metadata_of(50), **options), expected)


def test_other_classes_are_refused_and_the_docs_list_both():
    import transformers
    from transformers.models.auto.video_processing_auto import VIDEO_PROCESSOR_MAPPING_NAMES as classes

    text = (Path(__file__).parents[2] / "docs/video.md").read_text("utf-8")
    sources = Path(transformers.__file__).parent.glob("models/*/video_processing_*.py")
    found = {
        name for path in sources for name in re.findall(r"^class (\w+Video)Processor\(", path.read_text("utf-8"), re.M)
    }
    others = found - {"AutoVideo", *VIDEOS}
    for row, names in ("bit-equal", VIDEOS), ("refused", others):
        listed = re.search(rf"^\| {row}[^|]*\| (.*) \|$", text, re.M)[1]
        assert {f"{name}Video" for name in listed.split(", ")} == set(names)
    for name in others:
        with pytest.raises(ValueError, match=f"unknown video processor '{name}Processor'.*wrap"):
            pf.Processor.from_pretrained(config_of(name))
    for name, family in VIDEOS.items():
        assert all(f"{name}Processor" in str(classes[model]) for model in family.models.split()), name
