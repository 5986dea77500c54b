import json

from tests.io.makers import deep, exif, pypng
from tests.support import encode, run_cli, textured


def make_files(folder):
    (folder / "turned.jpg").write_bytes(encode(textured(20, 30), "JPEG", exif=exif(6)))
    (folder / "猫.png").write_bytes(pypng(deep(5, 7, 2), 16))


def test_table(tmp_path):
    make_files(tmp_path)
    result = run_cli("info", "turned.jpg", "猫.png", cwd=tmp_path)
    assert [line.split() for line in result.stdout.splitlines()] == [
        ["path", "container", "height", "width", "pixel_format", "orientation"],
        ["turned.jpg", "JPEG", "30", "20", "YCbCr8", "6"],
        ["猫.png", "PNG", "5", "7", "YA16", "1"],
    ]
    assert (result.returncode, result.stderr) == (0, "")


def test_json_goes_on_past_bad_files_and_fails(tmp_path):
    make_files(tmp_path)
    (tmp_path / "page\x1b[2J.jpg").write_text("<html></html>")
    result = run_cli("info", "--json", "--no-orient", "gone.png", ".", cwd=tmp_path)
    first, second = json.loads(result.stdout)
    expected = {"container": "JPEG", "height": 20, "width": 30, "pixel_format": "YCbCr8", "orientation": 6}
    assert (first, second["path"]) == ({"path": "./turned.jpg", **expected}, "./猫.png")
    assert result.returncode == 1
    assert "gone.png: No such file" in result.stderr
    assert "page\\x1b[2J.jpg: not an image but an HTML page" in result.stderr


def test_no_files_is_wrong_usage():
    assert run_cli("info").returncode == 2
