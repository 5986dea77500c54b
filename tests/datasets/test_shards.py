import io
import json
import os
import pickle
import shutil
import subprocess
import tarfile
import tracemalloc

import numpy as np
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pixfeed as pf
from pixfeed.datasets.shards import index as tar_index
from pixfeed.datasets.shards import tar
from tests.datasets.archives import jpeg, members_of, samples, write_shards, write_tar
from tests.loader.support import contents, labels_of
from tests.support import encode, textured


@pytest.fixture
def scans(monkeypatch):
    names, scan = [], tar_index.scan
    monkeypatch.setattr(tar_index, "scan", lambda file: names.append(os.path.basename(file.name)) or scan(file))
    return names


def test_every_way_to_name_the_files(tmp_path):
    items = write_shards(tmp_path, [3, 0, 1, 6])
    (tmp_path / "part-notes.txt").write_text("not a shard")
    listed = sorted(tmp_path.glob("*.tar"))
    patterns = "part-{00..03}.tar", "part-*", "part-0?.tar", "part-{00,01,0[23]}.tar"
    for paths in tmp_path, listed, tmp_path.as_uri(), *(tmp_path / pattern for pattern in patterns):
        assert list(pf.Shards(paths)) == items
    assert pf.Shards(tmp_path)[-1] == items[-1]
    assert pf.Shards(tmp_path).labels.tolist() == list(range(10))


@pytest.mark.parametrize(
    ("paths", "error", "message"),
    [
        ("part-{00..01}.tar", FileNotFoundError, "part-01.tar"),
        ("other-*.tar", FileNotFoundError, "no .tar files"),
        ("{0..99999}{0..99999}.tar", ValueError, "limit"),
        ("pipe:cat part-00.tar", ValueError, "cannot be commands"),
        ([], ValueError, "paths must be"),
        (3, TypeError, "paths must hold paths"),
    ],
)
def test_paths_that_name_no_shards(tmp_path, monkeypatch, paths, error, message):
    write_shards(tmp_path, [2])
    monkeypatch.chdir(tmp_path)
    with pytest.raises(error, match=message):
        pf.Shards(paths)


def test_batches_equal_those_of_the_loose_samples(tmp_path, augment):
    items = write_shards(tmp_path, [9, 2, 12])
    dataset = pickle.loads(pickle.dumps(pf.Shards(tmp_path, label="cls")))
    options = {"batch_size": 4, "shuffle": True, "seed": 3}
    assert contents(pf.Loader(dataset, augment, **options)) == contents(pf.Loader(items, augment, **options))
    ranks = [list(pf.Loader(dataset, augment, shard="pad", rank=r, world_size=3, **options)) for r in range(3)]
    assert [len(batches) for batches in ranks] == [2, 2, 2]
    assert {label for batches in ranks for label in labels_of(batches)} == set(range(23))


def test_a_state_follows_moved_shards_and_refuses_others(tmp_path, plain):
    (tmp_path / "a").mkdir()
    write_shards(tmp_path / "a", [5, 5])
    loader = pf.Loader(pf.Shards(tmp_path / "a"), plain, batch_size=3, shuffle=True)
    batches = iter(loader)
    next(batches)
    state = json.loads(json.dumps(loader.state_dict()))
    moved = pf.Loader(pf.Shards(shutil.copytree(tmp_path / "a", tmp_path / "b")), plain, batch_size=3, shuffle=True)
    moved.load_state_dict(state)
    assert contents(moved) == contents(batches)
    swapped = pf.Shards([tmp_path / "a/part-01.tar", tmp_path / "a/part-00.tar"])
    with pytest.raises(ValueError, match="another dataset"):
        pf.Loader(swapped, plain, batch_size=3, shuffle=True).load_state_dict(state)


def test_labels_of_every_kind(tmp_path):
    array = io.BytesIO()
    np.save(array, np.arange(3))
    members = {"jpg": jpeg(0), "cls": b" -7\n", "txt": "é".encode(), "meta.JSON": b'{"a": [1]}', "bin": b"\x80"}
    path = write_tar(tmp_path / "a.tar", [(f"x.{k}", v) for k, v in {**members, "npy": array.getvalue()}.items()])
    assert pf.Shards(path)[0][1] == -7
    assert pf.Shards(path, label=".txt").labels == ["é"]
    assert pf.Shards(path, label="npy")[0][1].tolist() == [0, 1, 2]
    assert pf.Shards(path, label=["cls", "meta.json", "bin"])[0][1] == {
        "cls": -7,
        "meta.json": {"a": [1]},
        "bin": b"\x80",
    }
    assert list(pf.Shards(write_tar(tmp_path / "b.tar", [("x.jpg", jpeg(0))]))) == [(jpeg(0), None)]


def test_nothing_is_unpickled(tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "sprung"),)

    array = io.BytesIO()
    np.save(array, np.array([Trap()]))
    members = [("x.jpg", jpeg(0)), ("x.pyd", pickle.dumps(Trap())), ("x.npy", array.getvalue())]
    path = write_tar(tmp_path / "a.tar", members)
    with pytest.raises(ValueError, match="pickled"):
        pf.Shards(path, label="pyd")
    with pytest.raises(pf.DecodeError, match="a.tar, sample x: its 'npy' member"):
        pf.Shards(path, label="npy")[0]
    assert not (tmp_path / "sprung").exists()


def test_choosing_the_image(tmp_path):
    png, pixels = encode(textured(8, 8)), io.BytesIO()
    np.save(pixels, textured(8, 8))
    litter = [("__meta__/a.jpg", b""), ("d/._a.jpg", b""), ("README", b"")]
    mixed = write_tar(tmp_path / "a.tar", [*litter, ("d/a.JPG", jpeg(0)), ("d/a.mask.png", b"m"), ("d/b.png", png)])
    assert [data for data, _ in pf.Shards(mixed)] == [data for data, _ in pf.Shards(mixed, image="jpg;png")]
    assert [data for data, _ in pf.Shards(mixed)] == [jpeg(0), png]
    dotted = write_tar(tmp_path / "c.tar", [("a.jpg", jpeg(0)), ("b_jpg.rf.1f.jpg", jpeg(1))])
    assert [data for data, _ in pf.Shards(dotted)] == [jpeg(0), jpeg(1)]
    both = write_tar(tmp_path / "b.tar", [("a.jpg", jpeg(0)), ("a.png", png), ("a.npy", pixels.getvalue())])
    with pytest.raises(ValueError, match="sample a: it has several images; pass image='jpg' or image='png'"):
        pf.Shards(both)
    assert pf.Shards(both, image="png")[0][0] == png
    assert np.array_equal(pf.Shards(both, image="npy")[0][0], textured(8, 8))


@pytest.mark.parametrize(("left_out", "cause"), [("k0002.cls", "no 'cls' member"), ("k0002.jpg", "no image member")])
def test_a_missing_member_names_the_file_and_the_sample(tmp_path, plain, left_out, cause):
    path = write_tar(tmp_path / "a.tar", [each for each in members_of(samples(9)) if each[0] != left_out])
    with pytest.warns(UserWarning, match=f"sample k0002: it has {cause} .1 of 9"):
        dataset = pf.Shards(path)
    with pytest.raises(pf.DecodeError, match=f"a.tar, sample k0002: it has {cause}"):
        list(pf.Loader(dataset, plain, batch_size=4))
    assert labels_of(pf.Loader(dataset, plain, batch_size=4, on_error="skip")) == [0, 1, 3, 4, 5, 6, 7, 8]
    with pytest.raises(ValueError, match=r"a.tar, sample k0000: it has no 'txt' member.*\['cls', 'jpg'\]"):
        pf.Shards(path, image="cls", label="txt") if left_out.endswith("jpg") else pf.Shards(path, label="txt")


def test_a_label_that_is_no_number_and_a_repeated_member(tmp_path):
    path = write_tar(tmp_path / "a.tar", [("a.jpg", jpeg(0)), ("a.cls", b"cat"), ("b.jpg", jpeg(1)), ("b.cls", b"1")])
    assert pf.Shards(path)[1] == (jpeg(1), 1)
    with pytest.raises(pf.DecodeError, match="sample a: its 'cls' member cannot be read"):
        pf.Shards(path)[0]
    with pytest.raises(pf.DecodeError, match="sample a has a.jpg twice"):
        pf.Shards(write_tar(tmp_path / "b.tar", [("a.jpg", b""), ("a.jpg", b"")]))


def test_a_tar_cut_anywhere_is_refused(tmp_path):
    path = write_tar(tmp_path / "a.tar", members_of(samples(3)))
    whole = path.read_bytes()
    with tarfile.open(path) as archive:
        last = archive.getmembers()[-1]
    for length in range(0, last.offset_data + last.size + 256, 256):
        path.write_bytes(whole[:length])
        with pytest.raises(pf.DecodeError, match=r"a.tar: .*k000\d" if length >= 512 else "a.tar"):
            pf.Shards(path)


def test_files_that_are_no_plain_tar(tmp_path):
    whole = write_tar(tmp_path / "a.tar", members_of(samples(3))).read_bytes()
    with tarfile.open(tmp_path / "b.tar.gz", "w:gz") as archive:
        archive.add(tmp_path / "a.tar", "a.jpg")
    with pytest.raises(pf.DecodeError, match="compressed with gzip"):
        pf.Shards(tmp_path / "b.tar.gz")
    for data, message in (jpeg(0), "not a tar"), (whole[:1024] + b"x" + whole[1025:], "byte 1024 .* after k0000.cls"):
        (tmp_path / "a.tar").write_bytes(data)
        with pytest.raises(pf.DecodeError, match=message):
            pf.Shards(tmp_path / "a.tar")
    (tmp_path / "a.tar").write_bytes(whole + whole)
    assert list(pf.Shards(tmp_path / "a.tar")) == 2 * samples(3)


@given(
    st.lists(st.tuples(st.lists(st.text("aé猫. ", min_size=1, max_size=30), min_size=1, max_size=4), st.binary())),
    st.sampled_from([tarfile.GNU_FORMAT, tarfile.PAX_FORMAT, tarfile.USTAR_FORMAT]),
)
def test_members_equal_tarfiles(members, form):
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w", format=form, pax_headers={"comment": "x"}) as archive:
        for parts, data in members:
            member = tarfile.TarInfo("/".join(parts))
            member.size, member.mtime = len(data), 1.5 if form == tarfile.PAX_FORMAT else 1
            if form != tarfile.USTAR_FORMAT or len(member.name.encode()) < 100:
                archive.addfile(member, io.BytesIO(data))
        member = tarfile.TarInfo("folder/" * 16 + "a.jpg")
        archive.addfile(member)
    file.seek(0)
    with tarfile.open(fileobj=file) as archive:
        expected = [(member.name.encode(), member.offset_data, member.size) for member in archive]
    assert list(tar.members(file, len(file.getvalue()), "a.tar")) == expected


def test_an_archive_of_the_tar_command(tmp_path):
    (tmp_path / "in").mkdir()
    for name, data in members_of(samples(4)):
        (tmp_path / "in" / name).write_bytes(data)
    subprocess.run(["tar", "-cf", "../a.tar", *sorted(os.listdir(tmp_path / "in"))], cwd=tmp_path / "in", check=True)
    assert list(pf.Shards(tmp_path / "a.tar")) == samples(4)


def test_an_index_is_made_once_and_again_when_stale(tmp_path, scans):
    write_shards(tmp_path, [3, 3])
    pf.Shards(tmp_path)
    pf.Shards(tmp_path, image="jpg", label=["cls"])
    assert scans == ["part-00.tar", "part-01.tar"]
    assert sorted(os.listdir(tmp_path)) == scans
    path = tmp_path / "part-00.tar"
    before = path.stat()
    write_tar(path, [(name, b"9" if name == "k0002.cls" else data) for name, data in members_of(samples(3))])
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert pf.Shards(tmp_path).labels.tolist() == [0, 1, 9, 3, 4, 5]
    assert scans[2:] == ["part-00.tar"]


def test_a_shard_that_is_replaced_between_passes_is_refused(tmp_path, plain):
    path, members = tmp_path / "a.tar", members_of(samples(6))
    dataset = pf.Shards(write_tar(path, members))
    write_tar(path, members)
    assert labels_of(pf.Loader(dataset, plain, batch_size=2)) == list(range(6))
    write_tar(path, members[::-1])
    os.utime(path, (1, 1))  # the clock may not have ticked
    for each in dataset, pf.split(dataset, 2)[0]:
        with pytest.raises(ValueError, match="a.tar: it was replaced after the dataset was opened"):
            list(pf.Loader(each, plain, batch_size=2, on_error="skip"))


def test_a_damaged_newer_or_unwritable_cache_only_costs_time(tmp_path, monkeypatch, scans):
    items = write_shards(tmp_path, [4])
    monkeypatch.setenv("PIXFEED_CACHE", str(tmp_path / "cache"))
    with monkeypatch.context() as later:
        later.setattr(tar_index, "VERSION", 2)
        pf.Shards(tmp_path)
    assert list(pf.Shards(tmp_path)) == items
    (index,) = (tmp_path / "cache/shards").iterdir()
    index.write_bytes(index.read_bytes()[:-9])
    assert list(pf.Shards(tmp_path)) == items
    monkeypatch.setenv("PIXFEED_CACHE", str(index))
    with pytest.warns(UserWarning, match="set PIXFEED_CACHE"):
        assert list(pf.Shards(tmp_path)) == items
    assert len(scans) == 4


def test_an_index_takes_under_50_bytes_a_sample(tmp_path, monkeypatch):
    monkeypatch.setenv("PIXFEED_CACHE", str(tmp_path / "cache"))
    rng = np.random.default_rng(0)
    keys = [rng.bytes(16).hex() for _ in range(1000)]
    write_tar(tmp_path / "a.tar", [(f"{key}.{kind}", b"123") for key in keys for kind in ("cls", "jpg")])
    pf.Shards(tmp_path)
    tracemalloc.start()
    dataset = pf.Shards(tmp_path)
    memory, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert max(memory, *(path.stat().st_size for path in (tmp_path / "cache/shards").iterdir())) < 50 * len(keys)
    assert [dataset.sample_name(index).rpartition(" ")[2] for index in range(1000)] == keys


@pytest.mark.frameworks
def test_reads_what_webdataset_writes(tmp_path):
    import webdataset

    with webdataset.ShardWriter(str(tmp_path / "s-%03d.tar"), maxcount=4, verbose=0) as writer:
        for number in range(10):
            members = {"png": textured(9, 7, seed=number), "cls": number, "json": {"n": [number]}, "txt": f"é{number}"}
            writer.write({"__key__": f"set.v1/{number:03}", "pyd": {number}, **members})
    pattern = str(tmp_path / "s-{000..002}.tar")
    theirs = webdataset.WebDataset(pattern, shardshuffle=False).decode("rgb8", only="png cls json txt")
    for (data, label), sample in zip(pf.Shards(pattern, label=["cls", "json", "txt"]), theirs, strict=True):
        assert np.array_equal(pf.read(data), sample["png"])
        assert label == {name: sample[name] for name in label}


def test_a_tar_made_again_with_its_size_and_first_header_is_refused(tmp_path, plain):
    def write(path, labels):
        members = [(f"{k}.{kind}", str(y).encode()) for k, y in enumerate(labels) for kind in ["cls"]]
        return write_tar(path, [each for k, m in enumerate(members) for each in (m, (f"{k}.jpg", jpeg(0)))])

    dataset = pf.Shards(write(tmp_path / "a.tar", [0, 1, 2]))
    os.utime(write(tmp_path / "a.tar", [0, 2, 1]), (1, 1))
    for use in lambda: dataset[1], lambda: list(pf.Loader(dataset, plain, batch_size=2, on_error="skip")):
        with pytest.raises(ValueError, match="a.tar: it was replaced"):
            use()


def test_compressed_shards_among_plain_ones_are_not_left_out(tmp_path):
    write_shards(tmp_path, [2, 2])
    (tmp_path / "part-00.tar.gz").write_bytes(b"\x1f\x8b")
    assert len(pf.Shards(tmp_path)) == 4
    (tmp_path / "part-00.tar").unlink()
    for paths in tmp_path, tmp_path / "part-*":
        with pytest.raises(pf.DecodeError, match="part-00.tar.gz: it is compressed"):
            pf.Shards(paths)


def test_a_folder_with_a_size_and_bytes_after_the_end(tmp_path):
    whole = write_tar(path := tmp_path / "a.tar", members_of(samples(3))).read_bytes()
    folder = tarfile.TarInfo("d")
    folder.type, folder.size = tarfile.DIRTYPE, 4096
    for data in folder.tobuf() + whole, whole + b"signature", whole + b"junk" * 999:
        path.write_bytes(data)
        assert list(pf.Shards(path)) == samples(3)
    path.write_bytes(whole[:1024] + bytes(1024) + whole[2048:])
    with pytest.raises(pf.DecodeError, match="is damaged"):
        pf.Shards(path)


def test_names_with_dots_keep_their_labels(tmp_path):
    members = [each for k in (1, 2) for each in ((f"shot {k}.{k}.jpg", jpeg(k)), (f"shot {k}.{k}.cls", b"%d" % k))]
    assert list(pf.Shards(write_tar(tmp_path / "a.tar", members))) == samples(3)[1:]


def test_a_huge_member_is_refused_unread(tmp_path, plain):
    huge = tarfile.TarInfo("a.jpg")
    huge.size = 2**31
    with open(tmp_path / "a.tar", "wb") as file:
        file.write(huge.tobuf())
        file.seek(huge.size, os.SEEK_CUR)
        file.write(write_tar(tmp_path / "b", [("b.jpg", jpeg(0))]).read_bytes())
    loader = pf.Loader(pf.Shards(tmp_path / "a.tar"), plain, batch_size=2, on_error="skip")
    assert [len(images) for images, _ in loader] == [1]
    assert [type(error) for error in loader.skipped] == [pf.LimitError]


def test_several_images_and_stated_sizes(tmp_path):
    sizes = [json.dumps({"height": 24 + k, "width": 32 - k}).encode() for k in (0, 1)]
    members = [m for k in (0, 1) for m in ((f"{k}.lr.jpg", jpeg(k)), (f"{k}.hr.jpg", jpeg(7)), (f"{k}.json", sizes[k]))]
    dataset = pf.Shards(write_tar(tmp_path / "a.tar", members), image={"low": "lr.jpg", "high": "hr.jpg"})
    assert dataset[1] == ({"low": jpeg(1), "high": jpeg(7)}, None)
    assert {name: each.load() for name, each in dataset.get_batch(np.array([1]))[0][0].items()} == dataset[1][0]
    assert dataset.image_sizes().tolist() == [[24, 32], [25, 31]]
    assert pf.Shards(tmp_path / "a.tar", image="hr.jpg").image_sizes() is None


def test_a_shard_that_is_replaced_during_a_pass_gives_no_wrong_label(tmp_path, plain):
    path = write_tar(tmp_path / "a.tar", members_of(samples(60)))
    batches = iter(pf.Loader(pf.Shards(path), plain, batch_size=2, threads=1, on_error="skip"))
    os.link(path, tmp_path / "backup")
    seen = [next(batches) for _ in range(8)]
    write_tar(tmp_path / "b.tar", members_of(samples(60)[::-1])).replace(path)
    with pytest.raises(ValueError, match="a.tar: it was replaced"):
        seen += batches
    assert contents(seen) == contents(pf.Loader(samples(2 * len(seen)), plain, batch_size=2))


def write_either(path, labels):
    if path.suffix == ".tar":
        write_tar(
            path,
            [
                (f"{k}.{end}", data)
                for k, y in enumerate(labels)
                for end, data in (("cls", b"%d" % y), ("jpg", jpeg(0)))
            ],
        )
    else:
        table = pyarrow.table({"image": [jpeg(0)] * len(labels), "label": labels})
        pyarrow.parquet.write_table(table, path, row_group_size=1, compression="none")
    return (pf.Shards if path.suffix == ".tar" else pf.Parquet)(path)


def test_a_write_that_restores_the_size_and_date_is_seen_during_a_pass(tmp_path, plain):
    path, labels = tmp_path / "a.tar", [k % 10 for k in range(200)]
    batches = iter(pf.Loader(write_either(path, labels), plain, batch_size=2, threads=1, on_error="skip"))
    next(batches)
    before = path.stat()
    write_either(path, labels[::-1])
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (path.stat().st_size, path.stat().st_ino) == (before.st_size, before.st_ino)
    with pytest.raises(ValueError, match="a.tar: it was replaced"):
        list(batches)


def test_such_a_write_is_seen_in_a_parquet_file(tmp_path):
    dataset, before = write_either(path := tmp_path / "a.parquet", [1, 2, 3]), path.stat()
    assert dataset[0][1] == 1
    write_either(path, [3, 2, 1])
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size
    with pytest.raises(ValueError, match="a.parquet: it was replaced"):
        dataset[2]


@pytest.mark.parametrize("name", ["a.tar", "a.parquet"])
def test_a_new_mode_link_or_copy_is_no_change(tmp_path, plain, name):
    dataset = write_either(path := tmp_path / name, labels := list(range(60)))
    loader, seen = pf.Loader(dataset, plain, batch_size=2, threads=2), []
    chores = [lambda: path.chmod(0o400), lambda: os.link(path, tmp_path / "link"), lambda: (tmp_path / "link").unlink()]
    for number, batch in enumerate(loader):
        seen.append(batch)
        chores[number % 3]()
    shutil.copy2(path, tmp_path / "copy")
    path.chmod(0o600)
    assert labels_of(seen) == labels_of(loader) == [dataset[k][1] for k in labels] == labels
