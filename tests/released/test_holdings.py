"""Datasets and results that a release pickled hold what they held, and new pickles name only public classes."""

import collections
import gzip
import io
import pickle
from pathlib import Path

import av
import pytest

import pixfeed as pf
from pixfeed._util import pickling
from pixfeed.steps.base import Step
from tests.released import holdings, record
from tests.released.cases import pattern
from tests.support import run_python


@pytest.fixture
def root(tmp_path):
    folder = f"{tmp_path}/".ljust(len(holdings.ROOT), "r")
    assert len(folder.encode()) == len(holdings.ROOT)
    holdings.write_parquet(folder, holdings.write_files(folder))
    return folder


def stored(version, root):
    pickles = pickle.loads(gzip.decompress(holdings.path(version).read_bytes()))
    return {name: (data.replace(holdings.ROOT.encode(), root.encode()), held) for name, (data, held) in pickles.items()}


def names_in(data):
    found = set()

    class Noting(pickle.Unpickler):
        def find_class(self, module, name):
            found.add(f"{module}.{name}")
            return super().find_class(module, name)

    Noting(io.BytesIO(data)).load()
    return {name.removeprefix("pixfeed.") for name in found if name.startswith("pixfeed")}


@pytest.mark.parametrize("version", ["0.1", "0.2"])
def test_they_hold_what_they_held(version, root):
    pickles = stored(version, root)
    with pytest.raises(pickle.UnpicklingError, match="Loader is from an earlier release.*state_dict"):
        pickle.loads(pickles.pop("loader")[0])
    for name, (data, held) in pickles.items():
        again = pickle.dumps(old := pickle.loads(data))
        assert holdings.plain(old) == holdings.plain(pickle.loads(again)) == held, name
        assert names_in(again) <= set(pf.__all__), name
    assert pickle.loads(pickles["folder with a function"][0]).class_to_idx == {"b": 7}


def test_a_table_did_not_keep_its_other_columns(root):
    table = pickle.loads(stored("0.2", root)["table"][0])
    assert (table.image_sizes(), len(table[[1]])) == (None, 1)
    with pytest.raises(ValueError, match="earlier release's pickle"):
        table.column("kind")


def one_of_each(root):
    made = list((holdings.objects(root, "0.3") | record.objects("0.3")).values())
    picture, rows = pattern(8, 8), [{"img": pattern(8, 8), "y": 1}]
    for k in range(4):
        Path(root, f"yolo/images/{k}.xml").write_text("<annotation/>")
    Path(root, "clips/a").mkdir(parents=True)
    with av.open(clip := f"{root}/clips/a/0.mp4", "w") as file:
        stream = file.add_stream("mpeg4", 5, width=16, height=16)
        file.mux([*stream.encode(av.VideoFrame.from_ndarray(pattern(16, 16))), *stream.encode()])
    buckets, plain = pf.Pipeline([pf.Buckets([(8, 8)])]), pf.Pipeline([])
    loaders = [
        pf.Loader(pf.split(pf.Parquet(f"{root}/rows.parquet"), 2)[0], buckets, batch_size=1),
        pf.Loader(rows, plain, batch_size=1, image="img", label="y", sampler=[0]),
        pf.Loader(collections.deque(rows), plain, batch_size=1),
        pf.Loader(iter([(picture, 1)] * 3), plain, batch_size=1),
    ]
    for loader in loaders:
        next(iter(loader))
    videos = [pf.VideoFolder(f"{root}/clips"), pf.Video(clip), pf.Frames([picture])]
    errors = [pf.DecodeError("name", "cause"), pf.LimitError("name", "cause"), pf.DecodeWarning("text")]
    others = [pf.Dataset(), pf.VOC(f"{root}/yolo/images"), pf.Aligned([], {"a": plain, "b": plain})]
    parts = [pf.PixelFormat.RGB8, pf.Prediction(1, "cat", 0.5), pf.YUVFrame(picture[:6, :4, 0], "I420")]
    return made + loaders + videos + errors + others + parts


def test_every_public_class_is_pickled_by_public_names(root):
    made = one_of_each(root)
    for each in made:
        assert names_in(pickle.dumps(each)) <= set(pf.__all__), each
    classes = {kind for name in pf.__all__ if isinstance(kind := getattr(pf, name), type)}
    classes.remove(pf.Classifier)  # which holds an open model
    assert set().union(*(names_in(pickle.dumps(kind)) for kind in classes)) <= set(pf.__all__)
    # Steps are pickled in their own tests.
    assert {kind for kind in classes - set(map(type, made)) if not issubclass(kind, Step)} == set()


def test_each_private_part_is_found_by_its_name():
    for name in " ".join(pickling._PARTS.values()).split():
        assert pickling.part_named(name).__name__ == name


def test_a_part_of_a_dataset_opens_in_a_process_that_has_not_imported_pixfeed(root):
    Path(root, "part.pickle").write_bytes(pickle.dumps(pf.split(pf.Shards(f"{root}/shard.tar"), 1)[1]))
    result = run_python(
        "import pickle, sys; print(len(pickle.load(open(sys.argv[1], 'rb'))[0]))", f"{root}/part.pickle"
    )
    assert (result.stdout, result.stderr) == ("2\n", "")
