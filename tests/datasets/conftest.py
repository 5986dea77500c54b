# The datasets are tried through a loader, with its fixtures.
from tests.loader.conftest import augment, photos, plain

__all__ = ["augment", "photos", "plain"]
