"""The files of a model, from a local folder or from the Hugging Face hub."""

import contextlib
import functools
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pixfeed._util import checks
from pixfeed._util.extras import require
from pixfeed._util.files import PathLike

_HUB_PREFIX = "hf-hub:"
_HUB_NAME = r"(?a)\w[\w.-]*/\w[\w.-]*"
_FILE_SUFFIXES = (".onnx", ".ort", ".json", ".safetensors", ".bin", ".pt", ".pth", ".ckpt")
_LISTING_TIMEOUT = 10  # seconds
# Few models have these. While the hub is out of reach, a cached model that lacks them is taken to have none.
_RARE_FILE = r"(.*[./])?pipeline\.json|processor_config\.json|(.*/)?model\.json"


class ModelSource:
    """One model's files, for one load. huggingface_hub downloads, caches and retries.

    An unknown model is a FileNotFoundError, and a hub that is needed but out of reach a ConnectionError.
    """

    def __init__(self, name_or_folder: PathLike, revision: str | None) -> None:
        self.location, self.revision = name_or_folder, revision
        self.hub_name = hub_name(name_or_folder, revision=revision)
        if self.hub_name is None and not self._folder.is_dir():
            raise ValueError(f"{os.fspath(name_or_folder)} is a file; name the model's folder")

    def path(self, filename: str) -> Path | None:
        """A local path to one file, downloaded if need be, or None if the model has no such file."""
        if self.hub_name is None:
            return self._folder / filename if (self._folder / filename).is_file() else None
        client, errors = _client(), _client(".errors")
        with self._explaining(filename):
            if isinstance(self._listing, Exception):  # a download would wait and retry for each absent file
                cached = client.try_to_load_from_cache(self.hub_name, filename, revision=self.revision)
                if isinstance(cached, str):
                    return Path(cached)
                if cached is not None or self._is_absent_by_cache(filename):
                    return None
            elif filename not in self._listing:
                # Asking anyway makes the client record the absence, for offline use. Mirrors answer with any error.
                if not re.fullmatch(_RARE_FILE, filename):
                    with contextlib.suppress(OSError, errors.EntryNotFoundError):
                        client.hf_hub_download(self.hub_name, filename, revision=self.revision)
                return None
            try:
                return Path(client.hf_hub_download(self.hub_name, filename, revision=self.revision))
            except errors.LocalEntryNotFoundError:
                raise
            except errors.EntryNotFoundError:
                return None

    @functools.cached_property
    def files(self) -> list[str]:
        """The sorted relative names, down to one level of subfolders. Without the hub, those in the cache."""
        if self.hub_name is None:
            return _files_in(self._folder)
        if isinstance(self._listing, list):
            return sorted(name for name in self._listing if name.count("/") <= 1)
        if self._cached_files:
            return self._cached_files
        with self._explaining("the list of its files"):
            raise self._listing

    @property
    def _folder(self) -> Path:
        return Path(os.path.expanduser(self.location))

    @functools.cached_property
    def _listing(self) -> list[str] | Exception:
        """The hub's list of files, or why there is none."""
        model_info = _client().model_info
        try:
            info = model_info(self.hub_name, revision=self.revision, timeout=_LISTING_TIMEOUT)
        except Exception as error:  # the client passes on the errors of its HTTP library
            return error
        return [sibling.rfilename for sibling in info.siblings or ()]

    @functools.cached_property
    def _cached_files(self) -> list[str]:
        options = {"revision": self.revision, "local_files_only": True, "ignore_patterns": "*"}
        try:
            return _files_in(Path(_client().snapshot_download(self.hub_name, **options)))
        except _client(".errors").LocalEntryNotFoundError:
            return []

    def _is_absent_by_cache(self, filename: str) -> bool:
        """The cache may be incomplete, so a file that models usually have is absent only if a listing says so."""
        if re.fullmatch(_RARE_FILE, filename) and self._cached_files and _status(self._listing) != 429:
            return True
        try:
            tree = _client().get_cached_repo_tree(self.hub_name, revision=self.revision)
        except _client(".errors").CachedRepoTreeNotFoundError:
            return False
        return all(file.path != filename for file in tree)

    @contextlib.contextmanager
    def _explaining(self, wanted: str) -> Iterator[None]:
        name, errors = self.hub_name, _client(".errors")
        try:
            yield
        except errors.GatedRepoError as error:
            raise PermissionError(f"{name} is a gated model: accept its terms on the hub, then set HF_TOKEN") from error
        except errors.RevisionNotFoundError as error:
            raise FileNotFoundError(f"{name} has no revision {self.revision!r} on the hub") from error
        except Exception as error:
            if isinstance(error, OSError) and error.errno and not isinstance(error, ConnectionError):
                raise  # such as a full disk
            cause = error.__cause__ if isinstance(error, errors.LocalEntryNotFoundError) and error.__cause__ else error
            status = _status(cause)
            if status in (401, 403, 404) or isinstance(error, errors.HFValidationError):
                raise FileNotFoundError(
                    f"{name}: no such model folder, and not found on the hub (for a private model, set HF_TOKEN)"
                ) from error
            reason = f"status {status}" if status else str(cause).strip().partition("\n")[0] or type(cause).__name__
            raise ConnectionError(
                f"{name} is not in the cache, or not whole, and the hub could not give {wanted} ({reason})"
            ) from error


def hub_name(name_or_folder: PathLike, *, revision: str | None = None) -> str | None:
    """The repository that is meant, or None for a path that exists. What looks like a mistyped path is an error."""
    if not isinstance(name_or_folder, str | os.PathLike):
        raise TypeError(f"the model must be a hub name or a path, got {checks.shown(name_or_folder)}")
    if revision is not None and not (isinstance(revision, str) and revision):
        raise ValueError(f"revision must be a branch, a tag or a commit, got {checks.shown(revision)}")
    text = os.fspath(name_or_folder)
    if not text:
        raise ValueError("the model must be a hub name or a path, got ''")
    if os.path.exists(os.path.expanduser(text)):
        if revision is not None:
            raise ValueError(f"revision is for models on the hub, but {text} is a local path")
        return None
    name = text.removeprefix(_HUB_PREFIX)
    if not isinstance(name_or_folder, str) or (name == text and name.lower().endswith(_FILE_SUFFIXES)):
        raise FileNotFoundError(f"{text}: no such model file or folder")
    if not re.fullmatch(_HUB_NAME, name):
        raise FileNotFoundError(f"{text}: no such model file or folder (a model on the hub is named owner/name)")
    if name == text and os.path.isdir(os.path.dirname(name)):
        raise FileNotFoundError(f"{text}: no such model file or folder (for the hub, write {_HUB_PREFIX}{name})")
    return name


def _files_in(folder: Path) -> list[str]:
    paths = (path for pattern in ("*", "*/*") for path in folder.glob(pattern) if os.path.isfile(path))
    return sorted(path.relative_to(folder).as_posix() for path in paths)


def _client(part: str = "") -> Any:
    return require(f"huggingface_hub{part}", "classify", "a model from the hub")


def _status(error: object) -> int | None:
    return getattr(getattr(error, "response", None), "status_code", None)
