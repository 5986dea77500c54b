"""What is particular to progressive files: their scan scripts, and the scripts that are left to the library."""

import re
import subprocess

import cv2
import numpy as np
import pytest

import pixfeed as pf
from tests.io.native.test_jpeg import (
    END,
    SAMPLINGS,
    assert_crops_equal,
    assert_taken_and_equal,
    by_fast_path,
    by_pillow,
    contents,
    jpeg,
)
from tests.support import textured

# In jpegtran's form. Components: first and last coefficient, the lowest bit sent before, the lowest bit sent now.
SCRIPTS = {
    "whole values": "0 1 2: 0 0 0 0; 0: 1 8 0 0; 0: 9 63 0 0; 1: 1 63 0 0; 2: 1 63 0 0;",
    "a DC scan for each": "0: 0 0 0 0; 1: 0 0 0 1; 2: 0 0 0 0; 2: 1 63 0 0; 1: 1 63 0 0; 0: 1 63 0 0; 1: 0 0 1 0;",
    "chroma DCs together": "0: 0 0 0 1; 1 2: 0 0 0 1; 0: 1 63 0 0; 1: 1 63 0 0; 2: 1 63 0 0; 0 1 2: 0 0 1 0;",
    "refined in other bands": (
        "0 1 2: 0 0 0 0; 0: 1 2 0 1; 0: 3 63 0 1; 0: 21 63 1 0; 0: 1 20 1 0; 1: 1 63 0 0; 2: 1 63 0 0;"
    ),
    "a bit at a time": "0 1 2: 0 0 0 0;"
    + "".join(f"{c}: 1 63 {(bit + 1) % 11} {bit};" for bit in range(10, -1, -1) for c in range(3)),
    "a coefficient at a time": "0 1 2: 0 0 0 0; 1: 1 63 0 0; 2: 1 63 0 0;"
    + "".join(f"0: {k} {k} 0 0;" for k in range(63, 0, -1)),
}


def scans_of(data):
    """The bytes before the first scan's tables, then each scan with the tables before it."""
    ends = [found.end() for found in re.finditer(rb"\xff\xda.*?(?=\xff[\xc4\xda\xd9])", data, re.DOTALL)]
    starts = [data.index(b"\xff\xc4"), *ends]
    return data[: starts[0]], [data[start:end] for start, end in zip(starts, ends, strict=False)]


@pytest.mark.parametrize("sampling", ["444", "422", "420"])
@pytest.mark.parametrize("restarts", [0, 7])
def test_files_from_opencv(sampling, restarts):
    factor = getattr(cv2, f"IMWRITE_JPEG_SAMPLING_FACTOR_{sampling}")
    options = [cv2.IMWRITE_JPEG_PROGRESSIVE, 1, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, factor]
    data = cv2.imencode(".jpg", textured(131, 203), [*options, cv2.IMWRITE_JPEG_RST_INTERVAL, restarts])[1].tobytes()
    assert b"\xff\xc2" in data
    assert_taken_and_equal(data)
    assert_crops_equal(data, np.random.default_rng(0), 4)


@pytest.mark.frameworks
@pytest.mark.parametrize("script", SCRIPTS)
@pytest.mark.parametrize("sampling", SAMPLINGS[1:])
def test_scan_scripts_of_jpegtran(script, sampling, tmp_path):
    rng = np.random.default_rng(1)
    (tmp_path / "script").write_text(SCRIPTS[script])
    for image, restarts in zip(contents(136, 152, rng).values(), ["1", "0", "0", "3B", "0"], strict=True):
        command = ["jpegtran", "-scans", tmp_path / "script", "-restart", restarts]
        data = subprocess.check_output(command, input=jpeg(image, sampling, quality=97))
        assert_taken_and_equal(data)
        assert_crops_equal(data, rng, 3)


@pytest.mark.frameworks
def test_blocks_that_only_fill_an_mcu_do_not_count_as_overflow(tmp_path):
    first = "".join(f"{c}: 0 0 0 6; {c}: 1 63 0 0;" for c in range(3))
    (tmp_path / "script").write_text(first + "".join(f"0 1 2: 0 0 {bit + 1} {bit};" for bit in range(5, -1, -1)))
    plain = jpeg(textured(81, 129), SAMPLINGS[-1], quality=5)
    assert_taken_and_equal(subprocess.check_output(["jpegtran", "-scans", tmp_path / "script"], input=plain))


def test_photos_recoded_by_jpegtran(corpus):
    rng = np.random.default_rng(0)
    for path in [*sorted(corpus.glob("photos/*"))[::8], min(corpus.glob("camera/*"))]:
        data = subprocess.check_output(["jpegtran", "-progressive", path])
        assert_taken_and_equal(data, [1, 4])
        assert_crops_equal(data, rng, 1)


def test_runs_of_ended_blocks_longer_than_one_symbol_can_say():
    image = np.full((1600, 1600, 1), 90, np.uint8)  # 40,000 blocks
    image[-9:, -9:] = textured(9, 9)[:, :, :1]
    assert_taken_and_equal(jpeg(image, "grey", progressive=True), [1])


def test_a_missing_or_repeated_scan_is_declined():
    head, scans = scans_of(jpeg(textured(40, 56), progressive=True))
    assert len(scans) == 10
    assert_taken_and_equal(head + b"".join(scans) + END)
    for i in range(len(scans)):
        assert by_fast_path(head + b"".join(scans[:i] + scans[i + 1 :]) + END) is None
        assert by_fast_path(head + b"".join(scans[: i + 1] + scans[i:]) + END) is None


def test_scans_may_change_places_unless_one_builds_on_the_other():
    data = jpeg(textured(40, 56), progressive=True)
    head, (dc, low, cr, cb, high, finer, *rest) = scans_of(data)
    assert_taken_and_equal(head + b"".join([dc, cb, high, low, finer, cr, *rest]) + END)
    assert by_fast_path(head + b"".join([low, dc, cr, cb, high, finer, *rest]) + END) is None
    assert by_fast_path(head + b"".join([dc, low, cr, cb, finer, high, *rest]) + END) is None


def test_segments_between_scans():
    data = jpeg(textured(40, 56), progressive=True)
    head, (first, *rest) = scans_of(data)
    assert_taken_and_equal(head + first + b"\xff\xfe\0\4hi" + b"".join(rest) + END)
    late_quantizers = head + first + b"\xff\xdb\0\x43\0" + b"\1" * 64 + b"".join(rest) + END
    assert by_fast_path(late_quantizers) is None
    np.testing.assert_array_equal(pf.read(late_quantizers), by_pillow(data))


def test_a_scan_that_stops_early_is_an_error_even_below_the_crop():
    head, scans = scans_of(jpeg(textured(200, 300), quality=95, progressive=True))
    for i, scan in enumerate(scans):
        data = head + b"".join([*scans[:i], scan[:-40].rstrip(b"\xff"), *scans[i + 1 :]]) + END
        with pytest.raises(pf.DecodeError):
            pf.Pipeline([pf.Crop((0, 0, 8, 8))])(data)
