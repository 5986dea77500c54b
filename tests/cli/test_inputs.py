import os
from pathlib import Path

import pytest

from pixfeed._util.files import to_one_line
from pixfeed.cli.inputs import Inputs


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    Path("in/a.jpg").touch()


def listed(path):
    return [item.source for item in Inputs([], path, False, None)]


def test_the_list_that_prepare_writes_is_read_back_whatever_the_names():
    names = ["\ufeffmark", "a\nb", r"a\nb", "c\\n\r", r"only\t", " a ", "a", " ", "#1", '"a"', "x,1", "\x1a", "\x85"]
    names.append(os.fsdecode(b"\xff.jpg"))
    for name in names:
        Path(name).touch()
    Path("in/list.txt").write_text("".join(to_one_line(name) + "\n" for name in names), "utf-8", "surrogateescape")
    assert listed("in/list.txt") == names


def test_a_path_starts_from_here_or_from_the_list_and_a_missing_one_is_kept():
    Path("in/list.txt").write_text('in/a.jpg\n\n# note\n "a.jpg" \nin/a.jpg,3\n')
    assert listed("in/list.txt") == ["in/a.jpg", "in/a.jpg", "in/a.jpg,3"]
