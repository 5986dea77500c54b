"""The files of a model, from a local folder or from the Hugging Face hub."""

import functools
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pixfeed import _checks
from pixfeed._extras import require
from pixfeed._files import PathLike

_HUB_PREFIX = "hf-hub:"
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)
_FILE_SUFFIXES = (".onnx", ".ort", ".json", ".safetensors", ".bin", ".pt", ".pth", ".ckpt")
_PATIENCE_WITH_A_CACHED_COPY = 5.0  # seconds


def model_file(name_or_folder: PathLike, filename: str, *, revision: str | None = None) -> Path | None:
    """A local path to one file of a model, downloaded if need be, or None if the model has no such file.

    Raises FileNotFoundError for an unknown model, and ConnectionError when the hub is needed but out of reach.
    """
    name = hub_name(name_or_folder, revision=revision)
    if name is None:
        path = _folder(name_or_folder) / filename
        return path if path.is_file() else None
    listing = _listing(name, revision or "main")
    if filename not in listing.files:
        return None
    if listing.snapshot and (listing.snapshot / filename).is_file():
        return listing.snapshot / filename
    try:
        return Path(_client().hf_hub_download(name, filename, revision=revision))
    except Exception as error:  # the client passes on the errors of whichever HTTP library it uses
        if isinstance(error, OSError) and error.errno:
            raise
        raise _explained(name, revision or "main", error) from error


def model_files(name_or_folder: PathLike, *, revision: str | None = None) -> list[str]:
    """The sorted relative names of a model's files, down to one level of subfolders. Nothing is downloaded."""
    name = hub_name(name_or_folder, revision=revision)
    files = _files_in(_folder(name_or_folder)) if name is None else _listing(name, revision or "main").files
    return sorted(file for file in files if file.count("/") <= 1)


def hub_name(name_or_folder: PathLike, *, revision: str | None = None) -> str | None:
    """The repository that is meant, or None for a path that exists. What looks like a mistyped path is an error."""
    if not isinstance(name_or_folder, str | os.PathLike):
        raise TypeError(f"the model must be a hub name or a path, got {_checks.shown(name_or_folder)}")
    if revision is not None and not (isinstance(revision, str) and revision):
        raise ValueError(f"revision must be a branch, a tag or a commit, got {_checks.shown(revision)}")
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


@dataclass(frozen=True)
class _Listing:
    files: frozenset[str]
    snapshot: Path | None  # the cached folder of this commit, which may hold only some of the files


def _folder(path: PathLike) -> Path:
    folder = Path(os.path.expanduser(path))
    if not folder.is_dir():
        raise ValueError(f"{os.fspath(path)} is a file; name the model's folder")
    return folder


def _files_in(folder: Path) -> frozenset[str]:
    paths = (path for pattern in ("*", "*/*") for path in folder.glob(pattern) if os.path.isfile(path))
    return frozenset(path.relative_to(folder).as_posix() for path in paths)


def _client(part: str = "") -> Any:
    return require(f"huggingface_hub{part}", "classify", "a model from the hub")


@functools.lru_cache(maxsize=64)
def _listing(name: str, revision: str) -> _Listing:
    """One request for each model. Asking for each file would be slower, and waits through retries when offline."""
    model_info = _client().model_info
    snapshot = _cached_snapshot(name, revision)
    timeout = _PATIENCE_WITH_A_CACHED_COPY if snapshot else _client(".constants").HF_HUB_ETAG_TIMEOUT
    try:
        info = model_info(name, revision=None if revision == "main" else revision, timeout=timeout)
    except Exception as error:
        if snapshot is None:
            raise _explained(name, revision, error) from error
        return _Listing(_files_in(snapshot), snapshot)
    files = frozenset(sibling.rfilename for sibling in info.siblings or ())
    return _Listing(files, snapshot if snapshot and snapshot.name == info.sha else None)


def _cached_snapshot(name: str, revision: str) -> Path | None:
    """Follows the documented layout of the client's cache."""
    repository = Path(_client(".constants").HF_HUB_CACHE, "models--" + name.replace("/", "--"))
    reference = repository / "refs" / revision
    snapshot = repository / "snapshots" / (reference.read_text().strip() if reference.is_file() else revision)
    return snapshot if snapshot.is_dir() and _files_in(snapshot) else None


def _explained(name: str, revision: str, error: Exception) -> OSError:
    errors = _client(".errors")
    status = getattr(getattr(error, "response", None), "status_code", None)
    if isinstance(error, errors.GatedRepoError):
        return PermissionError(f"{name} is a gated model: accept its terms on the hub, then set HF_TOKEN")
    if isinstance(error, errors.RevisionNotFoundError):
        return FileNotFoundError(f"{name} has no revision {revision!r} on the hub")
    if status in (401, 403, 404) or isinstance(error, errors.HFValidationError):
        return FileNotFoundError(
            f"{name}: no such model folder, and not found on the hub (for a private model, set HF_TOKEN)"
        )
    cause = f"status {status}" if status else str(error).strip().partition("\n")[0] or type(error).__name__
    return ConnectionError(f"{name} is not in the cache, and the connection to the hub failed ({cause})")
