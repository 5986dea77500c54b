import pickle

import numpy as np
import pytest

import pixfeed as pf
from tests.datasets.archives import jpeg
from tests.loader.support import contents


@pytest.fixture
def table(tmp_path):
    (tmp_path / "sub").mkdir()
    for number, name in enumerate(["a.jpg", "sub/b, é.jpg", "c.jpg"]):
        (tmp_path / name).write_bytes(jpeg(number))

    def make(text, encoding="utf-8", **options):
        (tmp_path / "t.csv").write_bytes(text.encode(encoding))
        return pf.Table(tmp_path / "t.csv", **{"image": "file", "label": "y", **options})

    return make


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        'file,y\na.jpg,dog\n"sub/b, é.jpg",cat\n',
        "y\tfile\r\ndog\ta.jpg\r\ncat\tsub\\b, é.jpg",
        "sep=;\nfile;y;;\r\n;;;\r\na.jpg;dog;;\r\nsub/b, é.jpg;cat;;\r\n",
        'My file, of pets\n\n,File , Y\n0, a.jpg , dog\n,File,Y\n1, "sub/b, é.jpg",cat \n\n',
        'file,y,note\ra.jpg,dog,"two\nlines"\r"sub/b, é.jpg",cat\r',
    ],
)
def test_tables_as_spreadsheets_save_them(table, tmp_path, text, encoding):
    dataset = table(text, encoding)
    assert list(dataset) == [(str(tmp_path / "a.jpg"), 1), (str(tmp_path / "sub/b, é.jpg"), 0)]
    assert dataset.classes == list(dataset.class_to_idx) == ["cat", "dog"]


@pytest.mark.parametrize(
    ("cells", "options", "labels"),
    [
        (["10", "-1", "2"], {}, [10, -1, 2]),
        (["0.5", "1e-3", "2"], {}, [0.5, 0.001, 2.0]),
        (["0,5", "1,234", "2"], {}, [0.5, 1.234, 2.0]),
        (["TRUE", "FALSE", "true"], {}, [1, 0, 1]),
        (["e\u0301", "z", "é"], {}, [1, 0, 1]),
        (["7", "A", "B"], {}, [0, 1, 2]),
        (["dog", "cat", "dog"], {"classes": ["dog", "eel", "cat"]}, [0, 2, 0]),
        (["1", "", "a dog"], {"classes": str}, ["1", "", "a dog"]),
        (["1", "2", "3"], {"label": None}, [None] * 3),
    ],
)
def test_labels(table, cells, options, labels):
    dataset = table("file;y\n" + "".join(f"a.jpg;{cell}\n" for cell in cells), **options)
    assert repr([label for _, label in dataset]) == repr(labels)
    assert list(zip(*dataset.get_batch(np.arange(3)), strict=True)) == list(dataset)


def test_several_label_columns(table, plain):
    text = "file,cat,dog,note\na.jpg,1,0,x\nc.jpg,1,1,\n"
    dataset = table(text, label=["dog", "cat"])
    assert (dataset[0][1].tolist(), dataset[0][1].dtype) == ([0, 1], np.float32)
    assert np.array(next(iter(pf.Loader(dataset, plain, batch_size=2)))[1]).tolist() == [[0, 1], [1, 1]]
    assert table(text, label=["dog", "file"])[1][1] == {"dog": 1, "file": "c.jpg"}
    assert table(text, label=["dog", "note"], classes=len).labels.tolist() == [[1, 1], [1, 0]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("file,y\n", "no rows"),
        ("path;y\na.jpg;1", "no column is named 'file'; the header has 'path', 'y'"),
        ("file,y,y\na.jpg,1,2", "several columns are named 'y'"),
        ("file,y\na.jpg,1\n\n,2", "line 4: column 'file' is empty"),
        ("file,y\na.jpg,1\nc.jpg", "line 3: column 'y' is empty"),
        ("file,y\na.jpg,0,5", "line 2: 3 cells under a header of 2"),
        ('file,y\na.jpg,"cat\nc.jpg,dog\n', "line 2: a quote is not closed"),
        ("file,y\na.jpg,1\nc.jpg,#N/A", "line 3: column 'y' has '#N/A', which is not a plain number"),
        ("file,y\na.jpg,50%\nc.jpg,10%", "line 2: column 'y' has '50%'"),
        ("file;y\na.jpg;1,234\nc.jpg;7", "line 2: .* a decimal or thousands"),
        ("PK\x03\x04", "save the sheet as CSV"),
    ],
)
def test_a_table_that_is_wrong_or_ambiguous_is_refused(table, text, message):
    with pytest.raises(ValueError, match=f"t.csv.*{message}"):
        table(text)


def test_classes_that_miss_a_name_or_differ_only_in_case(table):
    with pytest.raises(ValueError, match="line 3: column 'y' has 'Cat', which is not in classes"):
        table("file,y\na.jpg,cat\nc.jpg,Cat", classes=["cat"])
    with pytest.warns(UserWarning, match="another class than 'Cat'"):
        table("file,y\na.jpg,cat\nc.jpg,Cat")


def test_where_the_files_are(table, tmp_path, plain):
    assert table('file,y\n"b, é",1', root=tmp_path / "sub", extension="jpg")[0][0] == str(tmp_path / "sub/b, é.jpg")
    with pytest.warns(UserWarning, match="root="):
        table("file,y\nb,1")
    dataset = pickle.loads(pickle.dumps(table(f"file,y\n{tmp_path / 'c.jpg'},2\na.jpg,0")))
    expected = pf.Loader([(jpeg(2), 2), (jpeg(0), 0)], plain, batch_size=2)
    assert contents(pf.Loader(dataset, plain, batch_size=2)) == contents(expected)


def test_images(table, tmp_path, plain, monkeypatch):
    monkeypatch.chdir(tmp_path)
    a, c, b = (str(tmp_path / name) for name in ("a.jpg", "c.jpg", "sub/b, é.jpg"))
    (tmp_path / "notes.txt").touch()
    assert list(pf.Images(".")) == [(a, None), (c, None), (b, None)]
    assert pf.Images(["c.jpg", tmp_path / "sub", a]).paths == [c, b, a]
    assert pf.Images("*").paths == [a, c]
    images, labels = next(iter(pf.Loader(pf.Images(tmp_path), plain, batch_size=3)))
    assert (images.tobytes(), labels) == (np.stack([plain(path) for path in (a, c, b)]).tobytes(), [None] * 3)
    with pytest.raises(FileNotFoundError, match="no images found in .*absent"):
        pf.Images("absent")
    with pytest.raises(TypeError, match="must hold paths"):
        pf.Images([(a, 0)])
