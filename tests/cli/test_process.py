"""Signals, broken standard streams and the width of the terminal."""

import os
import signal
import subprocess
import sys
import time

import pytest

from pixfeed.cli import group
from pixfeed.cli.terminal import table
from tests.support import encode, run_cli, textured

COMMAND = [sys.executable, "-m", "pixfeed"]


@pytest.fixture(autouse=True)
def picture(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.png").write_bytes(encode(textured(200, 200)))


def in_shell(line):
    return subprocess.run(["sh", "-c", f'exec "$@" {line}', "sh", *COMMAND], capture_output=True, text=True, timeout=60)


@pytest.mark.parametrize("line", ["info a.png >&-", "info a.png >/dev/full", "--help >/dev/full", "--version >&-"])
def test_a_broken_standard_output_is_one_line(line):
    result = in_shell(line)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1), result.stderr
    assert result.stderr.startswith("pixfeed: error: ")


@pytest.mark.parametrize("redirection", ["2>&- <&-", "2>/dev/full"])
def test_the_work_is_done_without_standard_error(redirection):
    result = in_shell(f"prepare a.png absent.png --skip-errors --size 8 -o out.npy {redirection}")
    assert (result.returncode, result.stdout[:27]) == (1, "out.npy: uint8 (1, 3, 8, 8)")


def test_a_hang_up_leaves_nothing_behind(tmp_path):
    (tmp_path / "list.txt").write_text("a.png\n" * 1_000_000)
    command = [*COMMAND, "prepare", "--list", "list.txt", "--size", "2", "-o", "out.npy"]
    # Under nohup the child would inherit an ignored SIGHUP, and rightly go on.
    with subprocess.Popen(command, preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL)) as process:
        while len(list(tmp_path.glob(".*.part"))) < 2 and process.poll() is None:
            time.sleep(0.02)
        time.sleep(0.05)
        process.send_signal(signal.SIGHUP)
    assert (process.returncode, sorted(os.listdir())) == (128 + signal.SIGHUP, ["a.png", "list.txt"])


def test_a_table_fits_and_keeps_words_and_paths_whole(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    rows = [("path", "cause"), ("a folder/" * 8 + "x.jpg", "a well-known cause " * 9), ("b.jpg", "short")]
    text = table(rows)
    assert max(map(len, text.splitlines())) <= 80
    assert text.split() == " ".join(cell for row in rows for cell in row).split()
    assert rows[1][0] in text


@pytest.mark.parametrize("name", group.list_commands(None))
def test_help_fits_and_has_an_example(name, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    text = run_cli(name, "--help").stdout
    assert max(map(len, text.splitlines())) <= 80
    assert f"\n    pixfeed {name} " in text


def test_check_fits_a_terminal(tmp_path, monkeypatch, capsys):
    folder = tmp_path / ("photos" * 10)
    folder.mkdir()
    (tmp_path / "a.png").rename(folder / "a.png")
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    group.main(["check", folder.name, "--stats"], standalone_mode=False)
    text = capsys.readouterr().out
    assert max(map(len, text.splitlines())) <= 80
    assert f"{folder.name}: 1 readable, 0 unreadable, 0 rotated" in " ".join(text.split())
