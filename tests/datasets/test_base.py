import io

import numpy as np
import pytest

import pixfeed as pf
from pixfeed.datasets.adapters import as_dataset
from tests.datasets.archives import jpeg, samples
from tests.loader.support import contents
from tests.support import textured, to_pillow


class Plain(pf.Dataset):
    def __len__(self):
        return 6

    def __getitem__(self, index):
        return jpeg(index), index


class Batched(Plain):
    def __getitem__(self, index):
        return b"not an image", index

    def get_batch(self, indices):
        return [jpeg(index) for index in indices.tolist()], indices

    def sample_name(self, index):
        return f"picture {index}"


def test_a_users_class_takes_the_batch_route_until_a_subclass_changes_its_items(plain):
    class Mixin:
        def __getitem__(self, index):
            return super().__getitem__(index)

    class Mixed(Mixin, Batched):
        pass

    for dataset in Plain(), Batched():
        assert contents(pf.Loader(dataset, plain, batch_size=4)) == contents(pf.Loader(samples(6), plain, batch_size=4))
    with pytest.raises(pf.DecodeError, match="^picture 0: "):
        list(pf.Loader(Mixed(), plain, batch_size=4))


def test_a_fingerprint_refuses_another_datasets_state(plain):
    def loader(text):
        return pf.Loader(type("Versioned", (Plain,), {"fingerprint": lambda self: text})(), plain, batch_size=2)

    with pytest.raises(ValueError, match="another dataset"):
        loader("v2").load_state_dict(loader("v1").state_dict())


def test_getitems_reads_whole_batches_and_a_bad_file_costs_only_its_sample(plain):
    calls = []

    class Rows:
        def __len__(self):
            return 6

        def __getitem__(self, index):
            if index == 5:
                raise OSError("unreadable")
            return {"image": jpeg(index), "label": index}

        def __getitems__(self, indices):
            calls.append(indices)
            return [self[index] for index in indices]

    batches = list(pf.Loader(Rows(), plain, batch_size=3, on_error="skip"))
    assert sorted(calls) == [[0, 1, 2], [3, 4, 5]]
    assert contents(batches) == contents(pf.Loader(samples(5), plain, batch_size=3))


@pytest.mark.parametrize(
    ("item", "options", "sample"),
    [
        (("a", 1, 2), {}, ("a", (1, 2))),
        (["a"], {}, ("a", None)),
        (({"x": "a"}, 1), {}, ({"x": "a"}, 1)),
        ({"img": "a", "mask": "b"}, {}, ("a", "b")),
        ({"p": "a", "y": 1, "w": 2}, {"image": "p", "label": ["y", "w"]}, ("a", {"y": 1, "w": 2})),
        ({"p": "a", "q": "b", "label": 1}, {"image": ["p", "q"]}, ({"p": "a", "q": "b"}, 1)),
        ({"p": "a", "q": "b"}, {"image": {"low": "q", "high": "p"}}, ({"low": "b", "high": "a"}, None)),
        ({"image": "a", "depth": "b"}, {"source_names": ["image", "depth"]}, ({"image": "a", "depth": "b"}, None)),
    ],
)
def test_items_as_users_have_them(item, options, sample):
    for dataset in [item], pf.split([item, item], 1)[0]:
        adapted = as_dataset(dataset, **options)
        assert adapted.read_sample(0) == sample == next(zip(*adapted.get_batch(np.array([0])), strict=True))


def test_entries_that_are_not_there(plain):
    with pytest.raises(ValueError, match=r"dataset\[0\] has no 'y'; label= must be among \['image', 'x'\]"):
        list(pf.Loader([{"image": jpeg(0), "x": 1}], plain, batch_size=1, label="y"))
    with pytest.raises(TypeError, match="choose from a dict"):
        list(pf.Loader(Batched(), plain, batch_size=1, label="y"))


@pytest.mark.frameworks
@pytest.mark.parametrize("orient", [True, False])
def test_hugging_face_images_are_not_decoded_by_pillow(monkeypatch, orient):
    import datasets
    from PIL import Image

    exif, turned = Image.Exif(), io.BytesIO()
    exif[274] = 6
    to_pillow(textured(24, 32)).save(turned, "JPEG", exif=exif)
    files = [{"bytes": data, "path": None} for data in (jpeg(0), jpeg(1), jpeg(2), turned.getvalue())]
    rows = datasets.Dataset.from_dict({"photo": files, "y": [0, 1, 2, 3], "z": list("abcd")})
    rows = rows.cast_column("photo", datasets.Image()).select([2, 0, 1, 3])
    pipe = pf.Pipeline([pf.Resize((8, 8))], orient=orient)
    expected = contents(pf.Loader([(row["photo"], row["y"]) for row in rows], pipe, batch_size=3))
    decoded, decode = [], datasets.Image.decode_example
    monkeypatch.setattr(datasets.Image, "decode_example", lambda *a, **k: decoded.append(1) or decode(*a, **k))
    assert contents(pf.Loader(rows, pipe, batch_size=3, image="photo", label="y")) == expected
    assert len(decoded) == (0 if orient else 1)


@pytest.mark.frameworks
def test_a_torch_subset_keeps_its_datasets_route(plain):
    from torch.utils.data import Subset

    expected = pf.Loader([(jpeg(5), 5), (jpeg(1), 1)], plain, batch_size=2)
    assert contents(pf.Loader(Subset(Batched(), [-1, 1]), plain, batch_size=2)) == contents(expected)
