import io
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import pixfeed as pf
from tests.engine.test_engine import python_calls
from tests.loader.support import damage
from tests.support import encode, textured

IMAGE = textured(20, 20)


def collated(pipe, labels, collate="stack", **options):
    dataset = [(IMAGE, label) for label in labels]
    ((_, batch),) = pf.Loader(dataset, pipe, batch_size=len(labels), collate=collate, **options)
    return batch


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ([1, 2], np.array([1, 2])),
        ([np.float32([0, 1]), np.float32([1, 1])], np.float32([[0, 1], [1, 1]])),
        ([[5, 6, 7], [8, 9, 0]], np.array([[5, 6, 7], [8, 9, 0]])),
        ([(0.5, 1.0), (2.0, 3.0)], np.array([[0.5, 1], [2, 3]])),
    ],
)
def test_stack_makes_one_array(plain, labels, expected):
    np.testing.assert_array_equal(collated(plain, labels), expected, strict=True)


def test_stack_goes_into_dicts_and_tuples_and_leaves_text_as_lists(plain):
    labels = [{"ids": [k, 0], "text": f"t{k}", "more": {"pair": (k, "a"), "words": ["a"] * (k + 1)}} for k in range(2)]
    batch = collated(plain, labels)
    assert (batch["ids"].tolist(), batch["text"]) == ([[0, 0], [1, 0]], ["t0", "t1"])
    numbers, letters = batch["more"]["pair"]
    assert (numbers.tolist(), letters, batch["more"]["words"]) == ([0, 1], ["a", "a"], [["a"], ["a", "a"]])


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([{"ids": [1]}, {"ids": [1, 2]}], r"label\['ids'\]: it has 1 entries in dataset\[0\] and has 2 .*dataset\[1\]"),
        ([np.zeros(2), np.zeros(3)], r"shape \(2,\).*shape \(3,\)"),
        ([{"a": 1}, {"a": 1, "b": 2}], r"keys \['a'\].*keys \['a', 'b'\]"),
        ([{"a": 1}, {"b": 2}], r"keys \['a'\].*keys \['b'\]"),
        ([None, 1], "NoneType.*number"),
        ([1, "a"], "number.*str"),
    ],
)
def test_labels_that_cannot_be_stacked_name_their_samples(plain, labels, message):
    with pytest.raises(ValueError, match=message):
        collated(plain, labels, on_error="skip")


def test_a_function_gets_the_list_of_labels_that_were_not_skipped(photos, plain, tmp_path):
    damage(photos, 1)
    loader = pf.Loader(photos[:4], plain, batch_size=4, on_error="skip", collate=lambda labels: ("got", labels))
    assert next(iter(loader))[1] == ("got", [0, 2, 3])
    (tmp_path / "tree" / "a").mkdir(parents=True)
    (tmp_path / "tree" / "a" / "0.png").write_bytes(encode(IMAGE))
    assert next(iter(pf.Loader(pf.ImageFolder(tmp_path / "tree"), plain, batch_size=1, collate=repr)))[1] == "[0]"


def test_a_function_gets_targets_after_they_have_moved():
    pipe, target = pf.Pipeline([pf.Flip()]), pf.Target(boxes=[[0, 0, 5, 5]], labels=[1])
    assert collated(pipe, [target], lambda targets: targets[0].boxes.tolist()) == [[15, 0, 20, 5]]
    assert [type(each) for each in collated(pipe, [target])] == [pf.Target]


@pytest.mark.parametrize("collate", ["default", 3, True])
def test_another_collate_is_refused(plain, collate):
    with pytest.raises((TypeError, ValueError), match="collate must"):
        pf.Loader([], plain, batch_size=1, collate=collate)


def test_as_dict_gives_a_models_keywords(plain):
    def first(item, **options):
        return next(iter(pf.Loader([item], plain, batch_size=1, as_dict=True, **options)))

    batch = first((IMAGE, 3))
    assert (list(batch), batch["labels"].tolist()) == (["pixel_values", "labels"], [3])
    assert np.array_equal(batch["pixel_values"][0], plain(IMAGE))
    assert list(first((IMAGE, {"input_ids": [1, 2]}), collate="stack")) == ["pixel_values", "input_ids"]
    assert list(first(IMAGE, return_geometry=True)) == ["pixel_values", "geometries"]


def test_a_dataset_may_give_just_a_source(photos, plain):
    path = photos[3][0]
    data, pixels = Path(path).read_bytes(), pf.read(path)
    mixed = [path, Path(path), data, pixels, Image.open(path), io.BytesIO(data), {"image": data}, {"bytes": data}]
    for dataset in mixed, [path] * 3, np.stack([pixels] * 3), pf.Images([path]):
        loader = pf.Loader(dataset, plain, batch_size=8)
        loader.load_state_dict(loader.state_dict())
        ((images, labels),) = loader
        assert (images == plain(path)).all()
        assert labels == [None] * len(dataset)


@pytest.mark.parametrize(
    ("label", "options"),
    [
        (..., {}),
        ({"ids": [1, 2], "hot": np.zeros(3)}, {"collate": "stack", "as_dict": True}),
        (1, {"repeats": 3, "shuffle": True, "mix": pf.Mix(classes=2, mode="elem")}),
    ],
)
def test_no_python_runs_for_each_label(photos, plain, label, options):
    loader = pf.Loader([photos[0][0] if label is ... else (IMAGE, label)] * 2000, plain, batch_size=2000, **options)
    list(loader)
    assert python_calls(lambda: list(loader)) < 1000


def test_a_dataset_that_can_only_be_iterated_is_told_what_to_use(photos):
    with pytest.raises(TypeError, match=r"only be iterated.*Shards.*Parquet.*Loader"):
        pf.split(iter(photos), 0.5)


@pytest.mark.frameworks
def test_torchs_labels_and_iterable_datasets(plain):
    import torch

    class Stream(torch.utils.data.IterableDataset):
        def __iter__(self):
            return iter([])

        def __len__(self):
            return 0

    assert len(loader := pf.Loader(Stream(), plain, batch_size=1)) == len(list(loader)) == 0
    labels = [{"ids": torch.arange(3) + k, "weight": torch.tensor(0.5), "name": "a"} for k in range(2)]
    expected = torch.utils.data.default_collate(labels)
    for options in {"to": "torch"}, {"device": "cpu"}, {"device": "cpu", "collate": torch.utils.data.default_collate}:
        batch = collated(plain, labels, **options)
        assert batch.pop("name") == ["a", "a"]
        torch.testing.assert_close(batch, {key: expected[key] for key in ("ids", "weight")}, rtol=0, atol=0)
