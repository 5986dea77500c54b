"""`wrap` inside transformers itself."""

import base64
import copy
import pickle
import warnings
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import pixfeed as pf
from pixfeed.processors import versions
from pixfeed.transformers import FallbackWarning, wrap
from tests.processors.oracle import assert_same, original, outcome, picture
from tests.support import encode, textured

pytestmark = [pytest.mark.frameworks, pytest.mark.filterwarnings("error::pixfeed.transformers.FallbackWarning")]

PHOTOS = Path(__file__).parents[2] / "examples/photos"
CAT, COFFEE = str(PHOTOS / "cat.jpg"), str(PHOTOS / "coffee.jpg")
SMOLVLM = "HuggingFaceTB/SmolVLM-256M-Instruct"


def made(name, suffix="", **settings):
    return original({"image_processor_type": f"{name}ImageProcessor", **settings}, suffix)


def forbid_the_original(monkeypatch, processor):
    monkeypatch.setattr(type(processor), "_preprocess", lambda *_, **__: pytest.fail("transformers did the work"))


@pytest.mark.hub
@pytest.mark.parametrize(
    ("task", "model"),
    [("image-classification", "microsoft/resnet-50"), ("object-detection", "facebook/detr-resnet-50")],
)
def test_pipelines_give_the_same_answers(task, model, monkeypatch):
    import transformers

    theirs = transformers.pipeline(task, model)
    expected = theirs(CAT)
    ours = transformers.pipeline(task, theirs.model, image_processor=wrap(theirs.image_processor))
    forbid_the_original(monkeypatch, theirs.image_processor)
    assert ours(CAT) == expected
    assert "cat" in expected[0]["label"]


@pytest.mark.hub
def test_a_vision_language_processor_gives_the_same_tokens_and_pixels(tmp_path, monkeypatch):
    import transformers

    theirs = transformers.AutoProcessor.from_pretrained(SMOLVLM)
    content = [
        {"type": "image", "path": CAT},
        {"type": "image", "image": picture(90, 300, 4)},
        {"type": "text", "text": "Which?"},
    ]

    def chat(processor):
        return processor.apply_chat_template(
            [{"role": "user", "content": content}], tokenize=True, return_dict=True, return_tensors="pt"
        )

    def batch(processor):
        texts = ["<image>What is it?", "No picture."]
        return processor(
            images=[[COFFEE], []], text=texts, padding=True, size={"longest_edge": 600}, return_tensors="np"
        )

    ours, expected, expected_batch = wrap(theirs), chat(theirs), batch(theirs)
    assert type(theirs.image_processor) is transformers.Idefics3ImageProcessor
    forbid_the_original(monkeypatch, theirs.image_processor)
    assert_same(chat(ours), expected)
    assert_same(batch(pickle.loads(pickle.dumps(ours))), expected_batch)

    alone = pf.Processor.from_pretrained(SMOLVLM)
    counted = alone.info(CAT).tokens + alone.info((90, 300)).tokens
    assert counted == (expected["input_ids"] == theirs.image_token_id).sum()

    for folder, processor in ("ours", ours), ("theirs", theirs):
        processor.save_pretrained(tmp_path / folder)
    saved = [{path.name: path.read_bytes() for path in (tmp_path / folder).iterdir()} for folder in ("ours", "theirs")]
    assert saved[0] == saved[1]
    assert pf.Processor.from_pretrained(tmp_path / "ours").info(CAT) == alone.info(CAT)


def tokenizer(*special):
    import tokenizers
    import transformers

    model = tokenizers.Tokenizer(tokenizers.models.WordLevel({"?": 0}, unk_token="?"))
    return transformers.PreTrainedTokenizerFast(tokenizer_object=model, additional_special_tokens=list(special))


def test_qwen_counts_tokens_alike_for_images_and_videos():
    import transformers

    parts = made("Qwen2VL"), tokenizer("<|image_pad|>", "<|video_pad|>"), transformers.Qwen2VLVideoProcessor()
    theirs = transformers.Qwen2VLProcessor(*parts)
    ours, arguments = wrap(theirs), {"images": [CAT], "text": "<|image_pad|>", "return_tensors": "pt"}
    assert_same(ours(**arguments), expected := theirs(**arguments))
    assert pf.Processor.from_pretrained(parts[0].to_dict()).info(CAT).tokens == expected["input_ids"].numel()

    arguments = {"videos": [np.stack([textured(56, 56)] * 2)], "text": "<|video_pad|>", "return_tensors": "pt"}
    with warnings.catch_warnings(action="error", category=FallbackWarning):
        assert_same(ours(**arguments), theirs(**arguments))


def test_llava_nexts_token_count(tmp_path):
    import transformers

    theirs = transformers.LlavaNextProcessor(
        made("LlavaNext", size=336, crop_size=336),
        tokenizer("<image>"),
        patch_size=14,
        vision_feature_select_strategy="default",
        num_additional_image_tokens=1,
    )
    theirs.save_pretrained(tmp_path)
    ours = pf.Processor.from_pretrained(tmp_path)
    for size in (375, 500), (700, 211), (50, 900), (336, 336):
        assert ours.info(size).tokens == len(theirs(images=picture(*size), text="<image>")["input_ids"][0])


@pytest.mark.parametrize("suffix", ["", "Pil"])
def test_every_kind_of_input(suffix, tmp_path, monkeypatch):
    import torch

    exif = Image.Exif()
    exif[0x0112] = 6
    files = {
        "turned.jpg": encode(textured(40, 61), "JPEG", exif=exif),
        "turned.png": encode(textured(40, 61, 4), exif=exif),
        "turned.webp": encode(textured(40, 61), "WEBP", exif=exif),
        "grey.jpg": encode(textured(40, 61, 1), "JPEG"),
    }
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    picture(40, 61).convert("CMYK").save(tmp_path / "cmyk.jpg")
    paths = sorted(map(str, tmp_path.iterdir()))
    images = [*paths, *map(Image.open, paths), torch.from_numpy(textured(40, 61)).permute(2, 0, 1)]
    images += [
        picture(30, 31, 2),
        picture(30, 31).convert("1"),
        Image.fromarray(textured(30, 31, 1)[..., 0] * np.uint16(2)),
    ]
    images += ["data:image/jpeg;base64," + base64.b64encode(files["turned.jpg"]).decode()]
    theirs = made("CLIP", suffix, size=32, crop_size=30)
    expected = theirs(images, return_tensors="pt")
    forbid_the_original(monkeypatch, theirs)
    assert_same(wrap(theirs)(images, return_tensors="pt"), expected)


def test_it_is_still_the_class_and_follows_its_settings(tmp_path):
    theirs = made("ViT", size=32)
    ours = wrap(wrap(theirs))
    assert isinstance(ours, type(theirs))
    assert ours.to_json_string() == theirs.to_json_string()
    ours(CAT)
    ours.size = {"height": 20, "width": 24}
    assert theirs(CAT)["pixel_values"][0].shape == (3, 32, 32)
    ours.save_pretrained(tmp_path)
    for same in ours, copy.deepcopy(ours), pickle.loads(pickle.dumps(ours)), type(ours).from_pretrained(tmp_path):
        assert_same(same(CAT, do_normalize=False), theirs(CAT, size=[20, 24], do_normalize=False))


def test_what_is_not_covered_goes_to_the_original_with_one_warning():
    class Own(type(made("ViT"))):
        pass

    annotations = {"image_id": 1, "annotations": [{"bbox": [1, 2, 9, 9], "category_id": 3, "area": 81, "iscrowd": 0}]}
    image = picture(40, 50)
    for theirs, images, more, named in [
        (made("Detr", size=32), image, {"annotations": annotations}, "annotations"),
        (made("Segformer", size=32), image, {"segmentation_maps": picture(40, 50, 1)}, "segmentation_maps"),
        (made("Swin2SR"), image, {}, "does not know this class"),
        (Own(size=32), image, {}, "does not know this class"),
        (made("Donut", size=32, do_align_long_axis=True), image, {}, "do_align_long_axis"),
        (made("ViT", size=32), textured(40, 50).astype(np.float64), {}, "float64"),
    ]:
        ours = wrap(theirs)
        with warnings.catch_warnings(record=True, action="always") as said:
            results = [ours(images, return_tensors="pt", **more) for _ in range(2)]
        assert [named in str(each.message) for each in said if each.category is FallbackWarning] == [True]
        assert_same(results[1], theirs(images, return_tensors="pt", **more))


def test_errors():
    with pytest.raises(ValueError, match="aspect ratio") as caught:
        wrap(made("Qwen2VL"))([picture(30, 30), picture(2, 500)])
    assert "images[1]" in caught.value.__notes__[0]
    with pytest.raises(pf.LimitError, match=r"images\[0\]"):
        wrap(made("ViT", size=100_000))(picture(30, 30))
    with pytest.raises(TypeError, match="image processor"):
        wrap("microsoft/resnet-50")


@pytest.mark.parametrize("suffix", ["", "Pil"])
def test_a_jpeg_without_its_end_marker_is_left_to_the_original(suffix, tmp_path, monkeypatch):
    whole, theirs = encode(textured(97, 131), "JPEG"), made("ViT", suffix)
    (path := tmp_path / "cut.jpg").write_bytes(whole[:-2])
    expected = outcome(lambda: theirs(str(path)))
    assert isinstance(expected, Exception)
    for source in path, str(path), whole[:-2]:
        assert type(outcome(lambda source=source: wrap(theirs)(source))) is type(expected)

    ours, processor = wrap(theirs), pf.Processor.from_pretrained({"image_processor_type": "ViTImageProcessor"})
    assert_same(processor(path), processor(whole))
    expected = ours(whole)
    monkeypatch.setattr(type(theirs), "fetch_images", lambda *_: pytest.fail("transformers read the file"))
    assert_same(ours(whole + b"a trailer \xff\xda\xff\x01"), expected)


def test_another_version_is_compared_first(monkeypatch):
    monkeypatch.setattr(versions, "FOLLOWED", (4, 0))
    theirs = made("ViT", size=32)
    assert_same(wrap(theirs)(CAT), theirs(CAT))

    monkeypatch.setattr(type(theirs), "normalize", lambda self, image, *_, **__: image)
    with pytest.warns(FallbackWarning, match="differ from those of transformers"):
        assert_same(wrap(theirs)(CAT), theirs(CAT))
