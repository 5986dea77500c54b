import contextlib
import os
import pty
import re
import subprocess
import sys

import numpy as np
import pytest

from pixfeed import draw
from tests.support import encode, run_cli, textured

IMAGE = textured(12, 20)


@pytest.fixture
def photo(tmp_path):
    path = tmp_path / "photo.png"
    path.write_bytes(encode(IMAGE))
    return path


def on_terminal(*arguments, **variables):
    environment = {key: value for key, value in os.environ.items() if "COLOR" not in key and "TERM" not in key}
    environment |= {"TERM": "xterm", "COLUMNS": "20", "LINES": "24", "PYTHONIOENCODING": "utf-8"} | variables
    ours, theirs = pty.openpty()
    output = b""
    with subprocess.Popen(
        [sys.executable, "-m", "pixfeed", "show", *arguments], stdout=theirs, env=environment
    ) as child:
        os.close(theirs)
        with contextlib.suppress(OSError):
            while chunk := os.read(ours, 65536):
                output += chunk
    os.close(ours)
    assert child.returncode == 0
    return output.decode().replace("\r\n", "\n")


def test_terminal_gets_every_pixel_in_colour(photo):
    output = on_terminal(photo)
    assert all(line.endswith("\x1b[0m") for line in output.splitlines())
    for code, rows in (38, IMAGE[::2]), (48, IMAGE[1::2]):
        colors = np.array(re.findall(rf"\[{code};2;(\d+);(\d+);(\d+)m", output), int)
        np.testing.assert_array_equal(colors.reshape(rows.shape), rows)


def test_picture_fits_a_short_terminal(photo):
    assert [line.count("▀") for line in on_terminal(photo, LINES="5").splitlines()] == [10] * 3


def test_palette_where_true_colour_is_missing(photo):
    photo.write_bytes(encode(np.array([[[255, 0, 95]], [[118, 118, 118]]], np.uint8)))
    assert on_terminal(photo, "-w", "1", TERM_PROGRAM="Apple_Terminal") == "\x1b[38;5;197m\x1b[48;5;243m▀\x1b[0m\n"


@pytest.mark.parametrize(
    ("flags", "variables"),
    [(["--ascii"], {}), ([], {"NO_COLOR": "1"}), ([], {"TERM": "dumb"}), ([], {"PYTHONIOENCODING": "ascii"})],
)
def test_ascii_on_a_terminal(photo, flags, variables):
    assert on_terminal(photo, *flags, **variables) == draw.ascii(IMAGE) + "\n"


def test_pipe_gets_ascii_unless_colour_is_asked(photo):
    assert run_cli("show", photo, "--width", 30).stdout == draw.ascii(IMAGE, width=30) + "\n"
    assert run_cli("show", photo, "--height", 4, "--levels", 70).stdout == draw.ascii(IMAGE, height=4, levels=70) + "\n"
    assert "▀" in run_cli("show", photo, "--color").stdout


def test_bad_file_does_not_stop_the_rest(photo):
    photo.with_name("empty.jpg").touch()
    result = run_cli("show", photo.with_name("missing.jpg"), photo.parent, "-w", 20)
    assert result.returncode == 1
    assert "missing.jpg" in result.stderr
    assert "empty.jpg" in result.stderr
    assert result.stdout == f"{photo}\n{draw.ascii(IMAGE)}\n"


@pytest.mark.parametrize("flags", [["--width", 0], ["--levels", 5], ["--color", "--invert"]])
def test_wrong_usage(photo, flags):
    assert run_cli("show", photo, *flags).returncode == 2
