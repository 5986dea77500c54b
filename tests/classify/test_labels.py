import csv
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pixfeed.classify.label_files import Label
from pixfeed.classify.labels import config_labels, load_labels

NAMES = ["tench, Tinca tinca", "café", "potter's wheel"]
A, B, C = NAMES

FILES = [
    ("txt", f"{A}\n{B}\n{C}"),
    ("txt", f"{A} \r\n\r\n{B}\r\n{C}\r\n\r\n"),
    ("txt", f"{A}\r{B}\r{C}\r"),
    ("txt", f"# my classes\n{A}\n{B}\n{C}\n"),
    ("txt", f"label\n{A}\n{B}\n{C}\n"),
    ("txt", f"0 {A}\n1 {B}\n2 {C}\n"),
    ("txt", f"2: {C}\n0: {A}\n1: {B}\n"),
    ("txt", f"1. {A}\n2. {B}\n3. {C}\n"),
    ("txt", f"0\t{A}\n1\t{B}\n2\t{C}\n"),
    ("txt", f"n01440764 {A}\nn07920052 {B}\nn03992509 {C}\n"),
    ("names", f"{A}\n{B}\n{C}\n"),
    ("json", json.dumps(NAMES)),
    ("json", json.dumps({"2": C, "0": A, "1": B})),
    ("json", json.dumps({C: 2, A: 0, B: 1})),
    ("json", json.dumps({"0": ["n01440764", A], "1": ["n07920052", B], "2": ["n03992509", C]})),
    ("json", json.dumps({"model_type": "vit", "id2label": dict(enumerate(NAMES))})),
    ("json", json.dumps({"classes": NAMES})),
    ("csv", f'"{A}"\n{B}\n{C}\n'),
    ("csv", f'name\n"{A}"\n{B}\n{C}\n'),
    ("csv", f'0,"{A}"\n1,{B}\n2,{C}\n'),
    ("csv", f'{C},2\n"{A}",0\n{B},1\n'),
    ("csv", f'index,label\n2,{C}\n0,"{A}"\n1,{B}\n'),
    ("csv", f'Label,Name\n2,{C}\n0,"{A}"\n1,{B}\n'),
    ("csv", f',0\n0,"{A}"\n1,{B}\n2,{C}\n'),
    ("csv", f',name\n0,"{A}"\n1,{B}\n2,{C}\n'),
    ("csv", f'name,count\n"{A}",3\n{B},1\n{C},2\n'),
    ("csv", f"sep=;\nClasses of 2024;\n;\nClass ID;Class Name\n0;{A}\n1;{B}\n2;{C}\n;\n"),
    ("csv", f"Nummer;Klasse\n0;{A}\n1;{B}\n2;{C}\n"),
    ("csv", f'index,mid,display_name\n0,/m/a,"{A}"\n1,/m/b,{B}\n2,/m/c,{C}\n'),
    ("tsv", f"id\tlabel\n0.0\t{A}\n1.0\t{B}\n2.0\t{C}\n"),
    ("txt", f"{B}\t1\n{A}\t0\n{C}\t2\n"),
    ("txt", f"{B}: 1\n{A}: 0\n{C}: 2\n"),
    ("txt", f"2 {B}\n1 {A}\n3 {C}\n"),
    ("txt", f"2) {B}\n1) {A}\n3) {C}\n"),
    ("csv", f',"1","{B}",\n,"0","{A}",\n,,,\n,"2","{C}",\n'),
]


def names_in(tmp_path, suffix, text, count, encoding="utf-8"):
    path = tmp_path / f"labels.{suffix}"
    path.write_bytes(text.encode(encoding))
    return [label.name for label in load_labels(path, count)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(("suffix", "text"), FILES)
def test_files_as_people_save_them(tmp_path, suffix, text, encoding):
    assert names_in(tmp_path, suffix, text, 3, encoding) == NAMES


@pytest.mark.parametrize(
    "names",
    [
        *(["1 star", "2 stars"], ["0 stars", "1 star"], ["grade 1", "grade 0"], ["Boeing 737", "Airbus 320"]),
        *(["7 up", "cola"], ["0-9", "10-19"], ["7", "3"], ["same", "same"]),
        *(["10 cents", "2 euros"], ["0 to 9", "10 to 19"], ["0,5 l", "1,0 l"], ["0,a", "1,b"], ["a,0", "b,1"]),
        *(["label", "box"], ["#", "# 2"], ["[unknown]", "{x}"], [":", ","], ["<unk>", "-"], ['"', '"Big" cat']),
    ],
)
def test_names_that_look_like_markup(tmp_path, names):
    assert names_in(tmp_path, "txt", "\n".join(names), 2) == names


@pytest.mark.parametrize("form", ["{} {}", "{}: {}", "{}\t{}"])
@pytest.mark.parametrize("names", [["0", "1"], ["1 star", "2 stars"]])
def test_numbered_names_may_begin_with_a_number(tmp_path, form, names):
    assert names_in(tmp_path, "txt", "\n".join(form.format(*each) for each in enumerate(names)), 2) == names


@pytest.mark.parametrize("count", [2, 4])
@pytest.mark.parametrize(("suffix", "text"), [FILES[0], FILES[11], FILES[17], FILES[19], FILES[21]])
def test_a_wrong_count_gives_both_numbers(tmp_path, suffix, text, count):
    with pytest.raises(ValueError, match=f"has 3 labels, but the model has {count} outputs"):
        names_in(tmp_path, suffix, text, count)


@pytest.mark.parametrize(
    ("suffix", "text", "message"),
    [
        ("txt", "", "0 labels"),
        ("csv", "", "is empty"),
        ("json", '["a", "b"', "not valid JSON"),
        ("json", '["a", null, "c"]', "must be text"),
        ("json", '{"0": "a", "1": "b", "5": "c"}', "2 is missing"),
        ("json", '{"a": "x", "b": "y", "c": "z"}', "must hold a list of names"),
        ("csv", "0,a\n1,b\n1,c", "1 is repeated"),
        ("csv", "index,label\n0,a\n1,\n2,c", "has no label"),
        ("csv", "index,label\n0,\n1,\n2,", "line 2 has no label"),
        ("csv", "index,label\n", "0 labels"),
        ("csv", "index,label\n0,a\nx,b\n2,c", "whole number, got 'x'"),
        ("txt", "1 person\n2 people\n3 people", "line 1: the number in '1 person' may be an index or part of the"),
        ("txt", "1 a\n2 b\n4 c", "line 1: the number in '1 a' may be an index"),
        ("txt", "b 1\na 0\nc 2", "line 1: the number in 'b 1' may be an index"),
        ("txt", "1:1\n2:3\n3:4", "line 1: the number in '1:1' may be an index"),
        ("txt", "0 a\n1 b\n\nc", "line 4 has no number"),
        ("txt", "0 a\n1 b\n3 c", "line 3: .* 2 is missing"),
        ("txt", "a\t30\nb\t12\nc\t7", "1 is missing"),
        ("txt", "names:\n  - a\n  - b", "line 1 looks like YAML"),
        ("txt", '{"name": "a"}\n{"name": "b"}\n{"name": "c"}', "line 1 looks like"),
        ("txt", "<c>a</c>\n<c>b</c>\n<c>c</c>", "line 1 looks like"),
        ("txt", "a\tred\nb\tblue\nc\tgreen", "line 1 looks like .* a table"),
        ("yaml", "a\nb\nc", "not read from .yaml"),
        ("csv", "N/A,a\n1,b\n2,c", "not clear which columns"),
        ("csv", "0,a\n1,\n2,c", "line 2 has no label"),
        ("csv", "1,0\n2,1\n0,2", "not clear which columns"),
        ("csv", "name,target\nb,1\na,0\nc,2", "not clear which columns"),
        ("csv", "index,label\n0,a,x\n1,b\n2,c", "a name with a comma in double quotes"),
        ("csv", "0,a,x\n1,b,y\n2,c,z", "the header index,label"),
    ],
)
def test_faults_are_named(tmp_path, suffix, text, message):
    with pytest.raises(ValueError, match=f"labels.{suffix}.*{message}"):
        names_in(tmp_path, suffix, text, 3)


@given(
    names=st.lists(st.text('ab é,;"|', min_size=1).map(lambda text: f"x{text}y"), min_size=2, max_size=6),
    delimiter=st.sampled_from(",;\t"),
)
def test_what_a_csv_writer_saves_is_read_back(tmp_path_factory, names, delimiter):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([("index", "label"), *enumerate(names)])
    assert names_in(tmp_path_factory.getbasetemp(), "csv", text.getvalue(), len(names)) == names


def test_labels_in_memory():
    assert load_labels(("a", "b"), 2) == load_labels({1: "b", 0: "a"}, 2) == [Label("a"), Label("b")]
    assert [label.name for label in load_labels({0: 1, 1: 2, 2: 0}, 3)] == ["1", "2", "0"]
    with pytest.raises(TypeError, match="labels must be"):
        load_labels({"a", "b"}, 2)


def test_a_timm_config_describes_its_wordnet_ids():
    config = {"label_names": ["n01440764"], "label_descriptions": {"n01440764": "tench"}}
    assert config_labels(config, 1, "config") == [Label("tench", "n01440764")]
