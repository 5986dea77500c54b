import pytest

from tests.models.mock_hub import MockHub


@pytest.fixture(autouse=True)
def model_cache(tmp_path, monkeypatch):
    """Converted models go to a folder of the test's own."""
    monkeypatch.setenv("PIXFEED_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def mock_hub(tmp_path, model_cache):
    hub = MockHub(tmp_path)
    yield hub
    hub.stop()
