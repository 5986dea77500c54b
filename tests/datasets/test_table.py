import json
import pickle

import numpy as np
import pyarrow as pa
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
        (["'10", '="2"', "3"], {}, [10, 2, 3]),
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
        ("file;y\na.jpg;1,5\nc.jpg;1.234,25", "line 3: column 'y' has '1.234,25'"),
        ("file,y\nhttp://me:word@host/a?b,1", "line 2: column 'file' has 'http://host/a', but a URL is not fetched"),
        ("PK\x03\x04", "save the sheet as CSV"),
    ],
)
def test_a_table_that_is_wrong_or_ambiguous_is_refused(table, text, message):
    with pytest.raises(ValueError, match=f"t.csv.*{message}"):
        table(text)


def test_classes_that_miss_a_name_or_differ_only_in_case(table):
    with pytest.raises(ValueError, match="line 3: column 'y' has 'Cat', which is not in classes"):
        table("file,y\na.jpg,cat\nc.jpg,Cat", classes=["cat"])
    with pytest.raises(ValueError, match="'Cat' and 'cat' differ only in case"):
        table("file,y\na.jpg,cat\nc.jpg,Cat")
    assert table("file,y\na.jpg,cat\nc.jpg,Cat", classes=["cat", "Cat"]).labels.tolist() == [0, 1]
    assert table("file,y\na.jpg,a\nc.jpg,A").classes == ["A", "a"]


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


@pytest.mark.parametrize(
    ("rows", "captions"),
    [
        (['"Dusk by the lake', "a dog", 'a pipe of 12"'], None),
        (['"Starry Night"', "a dog"], None),
        (['"Go" he said', 'and "went"'], None),
        (['"a ""big"" dog"', '"red, green"'], ['a "big" dog', "red, green"]),
        (['"two\nlines"', "one"], ["two\nlines", "one"]),
    ],
)
def test_quotation_marks_in_a_tsv_are_text_unless_a_csv_writer_made_them(table, tmp_path, rows, captions):
    (tmp_path / "t.tsv").write_text("file\ty\n" + "".join(f"a.jpg\t{row}\n" for row in rows))
    assert pf.Table(tmp_path / "t.tsv", image="file", label="y", classes=str).labels == (captions or rows)


def test_a_row_of_sums_is_no_sample(table):
    assert table("file,y\na.jpg,1.5\nc.jpg,2.5\nTotal,4\n").labels.tolist() == [1.5, 2.5]
    assert table("file,y\na,cat\nc,dog\nGrand Total:,\n", extension="jpg").classes == ["cat", "dog"]


RECORDS = {
    "file_name": ["a.jpg", "c.jpg", "a.jpg"],
    "kind": ["dog", "cat", "dog"],
    "age": [0.1, 2e-120, 3.0],
    "old": [False, False, True],
    "tags": [["x", "y"], [], ["y"]],
    "gap": [1, None, 2],
}


@pytest.fixture(
    params=["jsonl", "arrow", *(pytest.param(n, marks=pytest.mark.frameworks) for n in ("pandas", "polars"))]
)
def records(request, table, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    arrow = pa.table(RECORDS)
    if request.param == "jsonl":
        (tmp_path / "metadata.jsonl").write_text("\r\n\r\n".join(map(json.dumps, arrow.to_pylist())), "utf-8-sig")
        return "metadata.jsonl"
    if request.param == "pandas":
        return arrow.to_pandas().astype({"kind": "category", "gap": "Int64"}).set_axis([7, 5, 6])
    return arrow if request.param == "arrow" else __import__("polars").from_arrow(arrow)


def test_frames_and_json_lines(records, tmp_path):
    a, c = str(tmp_path / "a.jpg"), str(tmp_path / "c.jpg")
    dataset = pf.Table(records, label="kind")
    with pytest.raises(TypeError, match="give it to Table|must have a len"):
        pf.split(records, 1, stratify=True)
    assert (list(dataset), dataset.classes) == ([(a, 1), (c, 0), (a, 1)], ["cat", "dog"])
    assert pf.Table(records, label="age").labels.tolist() == RECORDS["age"]
    assert pf.Table(records, label="old").labels.tolist() == [0, 0, 1]
    assert pf.Table(records, label="tags", separator=" ").labels.tolist() == [[1, 1], [0, 0], [0, 1]]
    assert [list(part.indices) for part in pf.split(dataset, 1, groups="kind")] == [[0, 2], [1]]
    with pytest.raises(ValueError, match="(row 1|line 3): column 'gap' is empty"):
        pf.Table(records, label="gap")


def test_cells_that_list_classes(table):
    dataset = table("file,y\na.jpg,haze  road\nc.jpg,\na.jpg,road", separator=" ")
    assert (dataset.classes, dataset.labels.tolist()) == (["haze", "road"], [[1, 1], [0, 0], [0, 1]])
    assert table("file,y\na.jpg,3|0\nc.jpg,1", separator="|").labels.tolist() == [[1, 0, 0, 1], [0, 1, 0, 0]]
    with pytest.raises(ValueError, match="line 3: column 'y' has 'eel', which is not in classes"):
        table("file,y\na.jpg,cat\nc.jpg,cat eel", separator=" ", classes=["cat"])
    with pytest.raises(pf.LimitError):
        table("file,y\na.jpg,999999999", separator=" ")


def test_indices_give_a_table_of_those_rows(table):
    dataset = table("file,y,who\na.jpg,cat,p\nc.jpg,dog,q\na.jpg,eel,r")
    for index, rows in ([2, -3], [2, 0]), (slice(1, None), [1, 2]), (dataset.labels != 1, [0, 2]), ([], []):
        part = dataset[index]
        assert (list(part), part.classes) == ([dataset[row] for row in rows], dataset.classes)
        assert part.column("who") == ["pqr"[row] for row in rows]
    with pytest.raises(IndexError):
        dataset[[3]]


def test_several_image_columns_give_a_dict(table, tmp_path):
    dataset = table("lr,hr,y\na.jpg,c.jpg,1", image={"low": "lr", "high": "hr"})
    assert dataset[0] == ({"low": str(tmp_path / "a.jpg"), "high": str(tmp_path / "c.jpg")}, 1)
    assert dataset.get_batch(np.array([0]))[0] == [dataset[0][0]]


def test_sizes_count_only_if_they_are_the_images(table):
    assert table("file,y,Width,Height\na.jpg,1,32,24\nc.jpg,1,30,26").image_sizes().tolist() == [[24, 32], [26, 30]]
    sized, pipe = (
        table("file,y,width,height\na.jpg,1,32,24\nc.jpg,1,30,26"),
        pf.Pipeline([pf.Buckets([(6, 8), (8, 6)])]),
    )
    assert next(iter(pf.Loader(sized, pipe, batch_size=2)))[0].shape == (2, 3, 6, 8)
    for text in "file,y,width,height\na.jpg,1,5,5", "file,y,width,height\na.jpg,1,,24", "file,y\na.jpg,1":
        assert table(text).image_sizes() is None


def test_captions_beside_images(table, tmp_path, plain):
    (tmp_path / "a.txt").write_text("a café\r\n", "utf-8-sig")
    (tmp_path / "c.txt").touch()
    with pytest.raises(FileNotFoundError, match="1 of 3 images have no caption file, such as .*é.txt"):
        pf.Images(tmp_path, captions=".txt")
    dataset = pf.Images(tmp_path / "*.jpg", captions=".txt")
    assert next(iter(pf.Loader(dataset, plain, batch_size=2)))[1] == ["a café", ""]
