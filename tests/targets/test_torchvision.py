"""Against torchvision's v2 transforms, and inside the models that targets are converted for."""

import numpy as np
import pytest
from PIL import Image

import pixfeed as pf
from tests.support import PILLOW_LIKE, textured
from tests.targets.support import scene

pytestmark = pytest.mark.frameworks


@pytest.fixture(scope="module", autouse=True)
def _frameworks():
    global torch, tv_tensors, v2
    import torch
    from torchvision import tv_tensors
    from torchvision.transforms import v2


def as_v2(target, size):
    return {
        "boxes": tv_tensors.BoundingBoxes(target.boxes, format="XYXY", canvas_size=size),
        "labels": torch.from_numpy(target.labels),
        "masks": tv_tensors.Mask(target.masks.astype(np.uint8)),
    }


def with_draws(transform, move):
    """The transform, made to draw what gave this move."""
    if isinstance(transform, v2.RandomZoomOut):
        (top, left), spare = np.negative(move.offset).tolist(), np.subtract(move.after, move.before).tolist()
        params = {"padding": [left, top, spare[1] - left, spare[0] - top]}
    elif isinstance(transform, v2.RandomCrop):
        return lambda *sample: v2.Lambda(lambda each: v2.functional.crop(each, *move.offset, *move.after))(*sample)
    else:
        params = {"size": list(move.after)}
    transform.make_params = lambda _: params
    return transform


@pytest.mark.parametrize("seed", range(8))
def test_the_same_draws_give_the_same_image_boxes_and_masks(seed):
    transforms = [
        v2.RandomZoomOut({tv_tensors.Image: (9, 80, 200), "others": 0}, side_range=(1.1, 2), p=1),
        v2.RandomShortestSize([90, 130], 170),
        v2.RandomResize(135, 160),
        v2.RandomCrop(70),
        v2.ScaleJitter((90, 120), (0.9, 1.5)),
    ]
    last = [v2.RandomHorizontalFlip(1), v2.ClampBoundingBoxes(), v2.SanitizeBoundingBoxes(4)]
    pipe = pf.Pipeline.from_torchvision(v2.Compose([v2.ToImage(), *transforms, *last]), input="tensor")
    image, target = textured(60, 80), scene(60, 80, seed)[1]
    result, moved = pipe.transform(image, target, seed=seed)

    moves = pipe.geometry((60, 80), seed=seed)._moves
    assert len(moves) == 6
    sample = v2.ToImage()(image), as_v2(target, (60, 80))
    for transform, move in zip(transforms, moves, strict=False):
        labels = sample[1].pop("labels")
        sample = with_draws(transform, move)(*sample)
        sample[1]["labels"] = labels
    expected, wanted = v2.Compose(last)(*sample)
    np.testing.assert_array_equal(result, expected)
    np.testing.assert_allclose(moved.boxes, wanted["boxes"], atol=1e-4)
    np.testing.assert_array_equal(moved.labels, wanted["labels"])
    np.testing.assert_array_equal(moved.masks, wanted["masks"])


@pytest.mark.parametrize("angle", [17, -120])
def test_boxes_follow_a_rotation_as_in_v2(angle):
    image, target = scene(70, 90, 1)
    moved = pf.Pipeline([pf.RandomRotation((angle, angle))], mask_fill=0).transform(image, target)[1]
    transform = v2.Compose([v2.RandomRotation((angle, angle)), v2.SanitizeBoundingBoxes()])
    wanted = transform(Image.fromarray(image), as_v2(target, (70, 90)))[1]
    np.testing.assert_allclose(moved.boxes, wanted["boxes"], atol=1e-4)


def test_a_distortion_gives_pillows_bytes_for_the_same_draws():
    transform, image = v2.RandomPhotometricDistort(), textured(30, 40)
    pipe = pf.Pipeline.from_torchvision(transform).replace(layout="HWC", like=PILLOW_LIKE)
    counts = dict.fromkeys(["brightness", "contrast", "saturation", "hue", "order"], 0)
    for seed in range(200):
        calls = {name.removeprefix("adjust_"): arguments for name, arguments in pipe.operations((30, 40), seed=seed)}
        params = {f"{name}_factor": calls.get(name, {}).get("factor") for name in counts}
        later = [name for name in calls if name in ("contrast", "saturation", "hue")]
        order = calls.get("permute_channels", {}).get("order")
        params |= {"contrast_before": later[:1] == ["contrast"], "channel_permutation": order and list(order)}
        np.testing.assert_array_equal(pipe(image, seed=seed), transform.transform(Image.fromarray(image), params))
        for name in counts:
            counts[name] += name in calls or (name == "order" and order is not None)
    assert all(75 < count < 125 for count in counts.values()), counts


def distance(one, other):
    """Kolmogorov and Smirnov's."""
    values = np.union1d(one, other)
    return np.abs(np.subtract(*(np.searchsorted(np.sort(each), values) / len(each) for each in (one, other)))).max()


@pytest.mark.parametrize(
    "text",
    [
        "RandomShortestSize([40, 50, 70], 90)",
        "RandomResize(30, 90)",
        "ScaleJitter((40, 90))",
        "RandomZoomOut(p=0.7)",
        "RandomIoUCrop(trials=8)",
    ],
)
def test_sizes_and_boxes_have_v2s_distribution(text):
    torch.manual_seed(0)
    transform, (image, full) = eval(f"v2.{text}"), scene(60, 80, 2)
    pipe, target = pf.Pipeline.from_torchvision(transform), pf.Target(boxes=full.boxes)
    ours, theirs, sample = [], [], (torch.zeros(1, 60, 80), as_v2(full, (60, 80))["boxes"])
    for seed in range(600):
        moved = pipe.transform(image, target, seed=seed)[1]
        ours.append([*moved.size, len(moved), *np.floor(moved.boxes[0] * np.pi)])
        boxes = transform(*sample)[1]
        kept = boxes[(boxes[:, 2:] > boxes[:, :2]).all(1)].numpy()
        theirs.append([*boxes.canvas_size, len(kept), *np.floor(kept[0] * np.pi)])
    assert max(map(distance, np.transpose(ours), np.transpose(theirs))) < 0.11  # chance passes this once in 700


def test_the_fill_for_masks_is_converted():
    crop = v2.RandomCrop(99, pad_if_needed=True, fill={tv_tensors.Mask: 255, "others": 0})
    assert pf.Pipeline.from_torchvision(v2.Compose([v2.RandomApply([crop])])).mask_fill == 255
    with pytest.raises(ValueError, match="ConvertBoundingBoxFormat .*XYXY"):
        pf.Pipeline.from_torchvision(v2.ConvertBoundingBoxFormat("XYWHR"))


@pytest.mark.parametrize("form", ["XYXY", "XYWH", "CXCYWH"])
def test_torchvisions_tensors_make_a_target(form):
    target = scene(60, 80, 0)[1]
    label = v2.ConvertBoundingBoxFormat(form)(as_v2(target, (60, 80)))
    made = pf.Target(**label, class_map=tv_tensors.Mask(target.class_map))
    assert (made.boxes.tolist(), made.size, made.class_map.shape) == (target.boxes.tolist(), (60, 80), (60, 80))
    for each in label, label["boxes"], (0, [label["masks"]]), label["masks"].as_subclass(torch.Tensor):
        with pytest.raises(ValueError, match="would not move with the image"):
            list(pf.Loader([(textured(60, 80), each)], pf.Pipeline([pf.Flip()]), batch_size=1))


def test_torchvisions_detectors_train_on_a_target():
    from torchvision.models.detection import KeypointRCNN, MaskRCNN
    from torchvision.models.detection.rpn import AnchorGenerator

    backbone = torch.nn.Conv2d(3, 4, 8, 8)
    backbone.out_channels = 4
    small = {"min_size": 64, "rpn_anchor_generator": AnchorGenerator(((16,),), ((1,),)), "box_batch_size_per_image": 4}
    samples = [scene(60, 80, 0), (textured(60, 80), scene(60, 80, 1)[1].select([]))]
    pipe = pf.Pipeline([pf.RandomFlip(), pf.Resize((64, 64)), pf.Normalize()])
    ((images, targets),) = pf.Loader(samples, pipe, batch_size=2, to="torch")
    for model in MaskRCNN(backbone, 5, **small), KeypointRCNN(backbone, 5, num_keypoints=1, **small):
        losses = model(list(images), [target.to_torchvision() for target in targets])
        assert len(losses) == 5
        assert all(loss.isfinite() for loss in losses.values())


def test_the_dict_for_transformers_is_its_processors():
    from transformers import DetrImageProcessor

    image, full = scene(60, 80, 3)
    crowds = [0, 1, 0, 0]
    annotations = [
        {"bbox": [x1, y1, x2 - x1, y2 - y1], "area": (x2 - x1) * (y2 - y1), "category_id": k + 1, "iscrowd": crowds[k]}
        for k, (x1, y1, x2, y2) in enumerate(full.boxes.tolist())
    ]
    processor = DetrImageProcessor(size={"shortest_edge": 90, "longest_edge": 200})
    (wanted,) = processor(image, annotations={"image_id": 7, "annotations": annotations}, return_tensors="pt")["labels"]
    target = pf.Target(boxes=full.boxes, labels=full.labels, fields={"iscrowd": crowds}, image_id=7)
    ours = pf.Pipeline([pf.Resize(90)]).transform(image, target)[1].to_transformers()
    assert ours.keys() == wanted.keys()
    for name, value in wanted.items():
        torch.testing.assert_close(ours[name], value, check_dtype=name != "size", msg=name)


@pytest.mark.parametrize(
    "text",
    [
        "Resize((27, 33))",
        "Resize((27, 33), v2.InterpolationMode.NEAREST_EXACT)",
        "RandomResizedCrop(33, (1, 1), (1.5, 1.5))",
        "Pad(3, fill=9)",
        "Pad(3, fill={tv_tensors.Image: 9, 'others': 7})",
        "CenterCrop(50)",
    ],
)
def test_class_maps_equal_v2s_beside_a_pillow_image(text):
    transform, ids = eval(f"v2.{text}"), textured(40, 60)[:, :, 0].copy()
    wanted = transform(Image.fromarray(textured(40, 60)), tv_tensors.Mask(ids))[1]
    pipe = pf.Pipeline.from_json(pf.Pipeline.from_torchvision(transform).to_json())
    np.testing.assert_array_equal(pipe.transform(textured(40, 60), pf.Target(class_map=ids))[1].class_map, wanted)


def test_crowds_and_the_background_label_do_not_reach_torchvision():
    target = pf.Target(boxes=[(0, 0, 9, 9)] * 2, labels=[1, 2], fields={"iscrowd": [1, 0]})
    assert target.to_torchvision()["labels"].tolist() == [2]
    with pytest.raises(ValueError, match="background.* first_label=1"):
        pf.Target(boxes=[(0, 0, 9, 9)], labels=[0]).to_torchvision()
