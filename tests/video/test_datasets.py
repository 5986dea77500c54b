"""Videos in datasets, the loader and the commands."""

import json
import shutil

import numpy as np
import pyarrow.parquet
import pytest

import pixfeed as pf
from tests.support import run_cli
from tests.video.making import decoded, video_bytes

PIPE = pf.Pipeline([pf.RandomClip(3, stride=2), pf.RandomResizedCrop(16), pf.Normalize()])
VIDEOS = {f"{'ab'[n // 3]}/{n}.mp4": video_bytes(count=14, seed=n) for n in range(6)}


@pytest.fixture
def root(tmp_path):
    for name, data in VIDEOS.items():
        (path := tmp_path / "videos" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    return tmp_path / "videos"


def epoch(dataset, **options):
    clips, labels = zip(*pf.Loader(dataset, PIPE, batch_size=4, seed=0, **options), strict=True)
    return np.concatenate(clips), np.concatenate(labels).tolist()


def test_every_kind_of_dataset_gives_the_same_clips(root, tmp_path):
    labels = [0, 0, 0, 1, 1, 1]
    expected = epoch(list(zip(map(decoded, VIDEOS.values()), labels, strict=True)))[0]
    assert expected.shape == (6, 3, 3, 16, 16)
    for name, data in VIDEOS.items():
        (folder := tmp_path / "frames" / name.removesuffix(".mp4")).mkdir(parents=True)
        for number, frame in enumerate(decoded(data)):
            pf.write(folder / f"{number}.bmp", frame)
    (tmp_path / "table.csv").write_text("file,label\n" + "".join(f"videos/{name},{name[0]}\n" for name in VIDEOS))
    rows = {"video": [{"bytes": data, "path": name} for name, data in VIDEOS.items()], "label": labels}
    pyarrow.parquet.write_table(pyarrow.table(rows), tmp_path / "all.parquet")
    assert "6 videos in 1 shard" in run_cli("pack", root, "-o", tmp_path / "shards", "--no-shuffle").stdout
    (root / "a" / "cover.jpg").write_bytes(b"")
    for dataset in (
        pf.VideoFolder(root),
        pf.VideoFolder(tmp_path / "frames"),
        pf.Table(tmp_path / "table.csv", image="file", label="label"),
        pf.Parquet(tmp_path / "all.parquet", image="video"),
        pf.Shards(tmp_path / "shards", label="cls"),
    ):
        for options in {"threads": 1}, {"threads": 3, "cache_bytes": 10**7}:
            clips, found = epoch(dataset, **options)
            assert found == labels, dataset
            assert np.array_equal(clips, expected), dataset


def test_resuming_and_new_clips_each_epoch(root):
    def loader():
        return pf.Loader(pf.VideoFolder(root), PIPE, batch_size=2, shuffle=True, seed=3, cache_bytes=10**7)

    whole, stopped, resumed = loader(), loader(), loader()
    first, second = ([clips for clips, _ in whole] for _ in range(2))
    assert not {clip.tobytes() for clip in np.concatenate(first)} & {clip.tobytes() for clip in np.concatenate(second)}
    next(batches := iter(stopped))
    resumed.load_state_dict(json.loads(json.dumps(stopped.state_dict())))
    assert np.array_equal([clips for clips, _ in resumed], first[1:])
    assert np.array_equal([clips for clips, _ in resumed], second)
    del batches


@pytest.mark.filterwarnings("ignore:.*a/1.mp4")
def test_a_bad_video_is_named_or_skipped(root):
    expected = epoch(pf.VideoFolder(root))[0]
    (root / "a/1.mp4").write_bytes(VIDEOS["a/1.mp4"][:2000])
    with pytest.raises(pf.DecodeError, match="1.mp4.*cut short"):
        epoch(pf.VideoFolder(root))
    assert np.array_equal(epoch(pf.VideoFolder(root), on_error="skip")[0], np.delete(expected, 1, 0))


def test_a_folder_without_videos(tmp_path):
    (tmp_path / "a").mkdir()
    with pytest.raises(FileNotFoundError, match=r"no videos found.*\.mp4"):
        pf.VideoFolder(tmp_path)


def test_info_and_show(root):
    pf.write(root / "a/cover.png", decoded(VIDEOS["a/0.mp4"])[0])
    rows = json.loads(run_cli("info", root / "a", "--json").stdout)
    facts = {"container": "MP4", "height": 64, "width": 80, "codec": "h264", "frames": 14, "fps": 30, "duration": 0.467}
    assert [row.items() >= facts.items() for row in rows] == [True, True, True, False]
    pf.write(root / "sheet.png", pf.draw.grid(decoded(VIDEOS["a/0.mp4"])[[*range(6), *range(7, 12), 13]], columns=4))
    sheet, shown = (run_cli("show", root / name, "-w", "60").stdout for name in ("sheet.png", "a/0.mp4"))
    assert shown == sheet != ""


def test_check(root):
    data = VIDEOS["b/5.mp4"]
    (root / "b/5.mp4").write_bytes(data[:3000] + bytes(400) + data[3400:])
    shutil.copy(root / "a/0.mp4", root / "b/copy.mp4")
    result = run_cli("check", root, "--json", "--stats", "--duplicates")
    report = json.loads(result.stdout)
    assert (result.returncode, report["classes"], report["formats"]) == (1, {"a": 3, "b": 4}, {"MP4 h264": 6})
    assert [each["path"] for each in report["unreadable"]] == [str(root / "b/5.mp4")]
    assert [len(group["paths"]) for group in report["duplicates"]] == [2]
    frames = np.stack(
        [decoded(data) for name, data in VIDEOS.items() if name != "b/5.mp4"] + [decoded(VIDEOS["a/0.mp4"])]
    )
    np.testing.assert_allclose(report["stats"][0]["mean"], frames.mean((0, 1, 2, 3)) / 255)


def test_check_reads_the_videos_in_shards(root, tmp_path):
    run_cli("pack", root, "-o", tmp_path / "shards")
    report = json.loads(run_cli("check", tmp_path / "shards" / "shard-000000.tar", "--json").stdout)
    assert (report["formats"], report["unreadable"]) == ({"MP4 h264": 6}, [])


def test_prepare(root, tmp_path):
    arguments = "prepare", root, "--size", "16", "-o", tmp_path / "out.npy"
    assert "--frames says how many" in run_cli(*arguments).stderr
    assert run_cli(*arguments, "--frames", "4", "--preview", tmp_path / "preview.png").returncode == 0
    pipe = pf.Pipeline([pf.UniformClip(4), pf.Resize(16), pf.CenterCrop(16)])
    assert np.array_equal(np.load(tmp_path / "out.npy"), pipe.batch(list(VIDEOS.values())))
    assert pf.info(tmp_path / "preview.png").width > 64
