import os
from pathlib import Path

import pytest

from pixfeed._util.files import to_one_line
from pixfeed.cli.file_list import FileList


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    Path("in/a.jpg").touch()


def test_the_list_that_prepare_writes_is_read_back_whatever_the_names():
    names = ["\ufeffmark", "a\nb", r"a\nb", "c\\n\r", r"only\t", " a ", "a", " ", "#1", '"a"', "x,1", "\x1a", "\x85"]
    names.append(os.fsdecode(b"\xff.jpg"))
    for name in names:
        Path(name).touch()
    Path("in/list.txt").write_text("".join(to_one_line(name) + "\n" for name in names), "utf-8", "surrogateescape")
    assert list(FileList("in/list.txt")) == names


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b"in/a.jpg,3", "more than a path"),
        (b"7\tin/a.jpg", "more than a path"),
        (b"in/a.jpg 3", "more than a path"),
        (b'["in/a.jpg"]', "looks like JSON"),
        (b"in\\a.jpg", "Windows path"),
        (b"in/*.jpg", "mean nothing in a list"),
        (b"https://example.invalid/a.jpg", "URL is not fetched"),
        (b"caf\xe9.jpg", "not UTF-8"),
        (b"path", "a header"),
        (b"a.jpg", "relative path starts from"),
    ],
)
def test_a_line_that_names_no_file_is_explained_once(capsys, line, cause):
    Path("list.txt").write_bytes(b"in/a.jpg\n\n" + line + b"\n" + line)
    assert list(FileList("list.txt")) == ["in/a.jpg", *[os.fsdecode(line)] * 2]
    (message,) = capsys.readouterr().err.splitlines()
    assert "list.txt, line 3" in message
    assert cause in message
