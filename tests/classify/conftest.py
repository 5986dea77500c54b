import pytest


@pytest.fixture(autouse=True)
def model_cache(tmp_path, monkeypatch):
    """Converted models go to a folder of the test's own."""
    monkeypatch.setenv("PIXFEED_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"
