"""The files of a model, from a local folder or from the Hugging Face hub.

huggingface_hub downloads, caches and retries. The cache may be incomplete, so a file that models usually have counts
as absent only on the hub's word.
"""

import contextlib
import functools
import json
import os
import re
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from pixfeed._util import checks
from pixfeed._util.extras import require
from pixfeed._util.files import PathLike, read_text, replacing

_HUB_PREFIX = "hf-hub:"
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)
_FILE_SUFFIXES = (".onnx", ".ort", ".json", ".safetensors", ".bin", ".pt", ".pth", ".ckpt")
_TIMEOUT_WITH_A_CACHED_COPY = 5.0  # seconds
_PAUSE_AFTER_A_TIMEOUT = 30.0  # seconds, so that a load waits once and not for each file
# Few models have these. While the hub is out of reach, a cached model that lacks them is taken to have none.
_RARE_FILE = re.compile(r"(.*[./])?pipeline\.json|processor_config\.json|(.*/)?model\.json")

_paused_until: dict[str, float] = {}


def model_file(name_or_folder: PathLike, filename: str, *, revision: str | None = None) -> Path | None:
    """A local path to one file of a model, downloaded if need be, or None if the model has no such file.

    Raises FileNotFoundError for an unknown model, and ConnectionError when the hub is needed but out of reach.
    """
    name = hub_name(name_or_folder, revision=revision)
    if name is None:
        path = _folder(name_or_folder) / filename
        return path if path.is_file() else None
    client, errors, revision, listing = _client(), _client(".errors"), revision or "main", None
    with contextlib.suppress(OSError):  # the client's download below retries, and then says why it failed
        listing = _listing(name, revision)
    is_listed = listing is not None and listing.is_whole
    if listing and filename not in listing.files and (is_listed or _RARE_FILE.fullmatch(filename)):
        return None
    with _explaining(name, revision, filename):
        cached = client.try_to_load_from_cache(name, filename, revision=(listing and listing.commit) or revision)
        if isinstance(cached, str):
            return Path(cached)
        if cached is not None and not is_listed:  # the client has noted that there is no such file
            return None
        try:
            return Path(client.hf_hub_download(name, filename, revision=revision))
        except errors.EntryNotFoundError as error:
            if is_listed or isinstance(error, errors.LocalEntryNotFoundError):
                raise
            return None


def model_files(name_or_folder: PathLike, *, revision: str | None = None) -> list[str]:
    """The sorted relative names of a model's files, down to one level of subfolders. Nothing is downloaded."""
    name = hub_name(name_or_folder, revision=revision)
    files = _files_in(_folder(name_or_folder)) if name is None else _listing(name, revision or "main").files
    return sorted(file for file in files if file.count("/") <= 1)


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
    if not _HUB_NAME.fullmatch(name):
        raise FileNotFoundError(f"{text}: no such model file or folder (a model on the hub is named owner/name)")
    if name == text and os.path.isdir(os.path.dirname(name)):
        raise FileNotFoundError(f"{text}: no such model file or folder (for the hub, write {_HUB_PREFIX}{name})")
    return name


class _Listing(NamedTuple):
    commit: str | None
    files: list[str]
    is_whole: bool = True


def _folder(path: PathLike) -> Path:
    folder = Path(os.path.expanduser(path))
    if not folder.is_dir():
        raise ValueError(f"{os.fspath(path)} is a file; name the model's folder")
    return folder


def _files_in(folder: Path) -> list[str]:
    paths = (path for pattern in ("*", "*/*") for path in folder.glob(pattern) if os.path.isfile(path))
    return sorted(path.relative_to(folder).as_posix() for path in paths)


def _client(part: str = "") -> Any:
    return require(f"huggingface_hub{part}", "classify", "a model from the hub")


def _listing(name: str, revision: str) -> _Listing:
    """The hub's list of files or, while the hub is out of reach, the files in the cache."""
    snapshot, started = _cached_snapshot(name, revision), time.monotonic()
    if snapshot is None:
        return _whole_listing(name, revision)
    if started >= _paused_until.get(name, started):
        try:
            return _whole_listing(name, revision)
        except OSError as error:
            if _status(error.__cause__) == 429:  # the hub is there, and will answer the client's retries
                raise
        if time.monotonic() - started >= _TIMEOUT_WITH_A_CACHED_COPY:
            _paused_until[name] = time.monotonic() + _PAUSE_AFTER_A_TIMEOUT
    return _Listing(None, _files_in(snapshot), is_whole=False)


def _cached_snapshot(name: str, revision: str) -> Path | None:
    """Follows the documented layout of the client's cache."""
    repository = Path(_client(".constants").HF_HUB_CACHE, "models--" + name.replace("/", "--"))
    reference = repository / "refs" / revision
    snapshot = repository / "snapshots" / (read_text(reference).strip() if reference.is_file() else revision)
    return snapshot if snapshot.is_dir() and _files_in(snapshot) else None


@functools.lru_cache(maxsize=64)
def _whole_listing(name: str, revision: str) -> _Listing:
    """All the files of a revision, as the hub says now or last said. A failure raises, so it is not remembered."""
    client, constants = _client(), _client(".constants")
    saved = Path(constants.HF_ASSETS_CACHE, "pixfeed", "listings", "v1", quote(f"{name}@{revision}", safe="") + ".json")
    timeout = _TIMEOUT_WITH_A_CACHED_COPY if _cached_snapshot(name, revision) else constants.HF_HUB_ETAG_TIMEOUT
    try:
        with _explaining(name, revision, "the list of its files"):
            info = client.model_info(name, revision=None if revision == "main" else revision, timeout=timeout)
    except OSError:
        with contextlib.suppress(OSError, ValueError, TypeError):
            return _Listing(**json.loads(read_text(saved)))
        # From `hf download`. Older clients lack this function.
        with contextlib.suppress(Exception):
            return _Listing(None, [file.path for file in client.get_cached_repo_tree(name, revision=revision)])
        raise
    listing = _Listing(info.sha, [sibling.rfilename for sibling in info.siblings or ()])
    with contextlib.suppress(OSError):  # a read-only cache still serves
        saved.parent.mkdir(parents=True, exist_ok=True)
        with replacing(saved) as file:
            file.write(json.dumps(listing._asdict()).encode())
    return listing


@contextlib.contextmanager
def _explaining(name: str, revision: str, wanted: str) -> Iterator[None]:
    errors = _client(".errors")
    try:
        yield
    except errors.GatedRepoError as error:
        raise PermissionError(f"{name} is a gated model: accept its terms on the hub, then set HF_TOKEN") from error
    except errors.RevisionNotFoundError as error:
        raise FileNotFoundError(f"{name} has no revision {revision!r} on the hub") from error
    except Exception as error:  # the client passes on the errors of whichever HTTP library it uses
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
            f"{name} is not in the cache, or not whole, and the connection to the hub failed for {wanted} ({reason})"
        ) from error


def _status(error: BaseException | None) -> int | None:
    return getattr(getattr(error, "response", None), "status_code", None)
