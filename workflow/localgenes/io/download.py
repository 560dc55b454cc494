"""Downloads that are retried, appear whole or not at all, and record their checksum."""

import hashlib
import logging
import shutil
import tarfile
import tempfile
from collections.abc import Callable
from pathlib import Path

import requests
from tenacity import (
    before_sleep_log,
    retry,
    retry_if_exception,
    stop_after_attempt,
    wait_exponential,
)

from localgenes.errors import InputError, concerning

log = logging.getLogger(__name__)


def _may_pass(error: BaseException) -> bool:
    if isinstance(error, requests.HTTPError) and error.response is not None:
        return error.response.status_code >= 500 or error.response.status_code == 429
    return isinstance(error, requests.RequestException)


@retry(
    retry=retry_if_exception(_may_pass),
    stop=stop_after_attempt(4),
    wait=wait_exponential(0.5),
    before_sleep=before_sleep_log(log, logging.WARNING),
    reraise=True,
)
def _fetch(url: str, path: Path) -> None:
    with requests.get(url, stream=True, timeout=60) as response, path.open("wb") as file:
        response.raise_for_status()
        file.writelines(response.iter_content(1 << 20))


def _take_member(archive: Path, member: str, path: Path) -> None:
    try:
        with tarfile.open(archive) as files, path.open("wb") as out:
            source = files.extractfile(member)
            if source is None:
                raise KeyError(member)
            shutil.copyfileobj(source, out)
    except (tarfile.TarError, KeyError, EOFError) as error:
        raise InputError(
            f"it is not a tar archive with the file '{member}' ({error}). Check `member`."
        ) from error


def download(
    url: str,
    path: str | Path,
    validate: Callable[[Path], object] | None = None,
    member: str | None = None,
) -> None:
    """Fetch `url` to `path`, and write `<path>.sha256` in the form that sha256sum checks.

    `validate` raises if the file is not what was expected, such as a login page. `member` is
    the one file to keep of a tar archive.
    """
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        partial = Path(folder, path.name)
        fetched = Path(folder, f"{path.name}.tar") if member else partial
        try:
            _fetch(url, fetched)
        except requests.RequestException as error:
            raise InputError(
                f"{url} could not be fetched ({error}). Run this on a machine with internet "
                f"access, or put the file at {path} yourself."
            ) from error
        with concerning(url):
            if member:
                _take_member(fetched, member, partial)
            if validate:
                validate(partial)
        with partial.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        Path(f"{path}.sha256").write_text(f"{digest}  {path.name}\n")
        partial.replace(path)
    log.info(f"Fetched {url}; SHA-256 {digest}")
