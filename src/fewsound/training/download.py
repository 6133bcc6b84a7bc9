"""Fetch an archive, check it, and unpack it where it can do no harm."""

import hashlib
import logging
import tarfile
import tempfile
import zipfile
import zlib
from functools import partial
from http.client import HTTPException
from pathlib import Path
from typing import IO
from urllib.request import urlopen

from fewsound.errors import DataError
from fewsound.progress import progress

MOST_BYTES = 8 * 2**30  # packed or unpacked; Speech Commands is 2.3 GB and 3.3 GB
_CHUNK_BYTES = 2**20
_TIMEOUT_S = 60

log = logging.getLogger(__name__)


def download_and_unpack(url: str, sha256: str | None, folder: Path) -> None:
    """Unpack a .zip or .tar.gz into `folder`, which must not exist."""
    folder.mkdir(parents=True)
    log.info("downloading %s; this happens once", url)
    with tempfile.TemporaryFile(dir=folder) as archive:
        digest = _fetch(url, archive)
        if sha256 and digest != sha256:
            raise DataError(
                f"{url}: its SHA-256 is {digest}, not {sha256}; try again, or give a copy with --data"
            )
        archive.seek(0)
        try:
            (_unzip if url.endswith(".zip") else _untar)(url, archive, folder)
        except (zipfile.BadZipFile, tarfile.TarError, zlib.error, EOFError) as error:
            raise DataError(f"{url}: the archive is damaged or unsafe ({error})") from error


def _fetch(url: str, file: IO[bytes]) -> str:
    digest = hashlib.sha256()
    try:
        with urlopen(url, timeout=_TIMEOUT_S) as response:
            chunks = iter(partial(response.read, _CHUNK_BYTES), b"")
            for chunk in progress(
                chunks, response.length and response.length // _CHUNK_BYTES + 1, "megabytes"
            ):
                file.write(chunk)
                digest.update(chunk)
                _refuse_huge(url, file.tell())
    except (OSError, HTTPException) as error:
        raise DataError(f"could not download {url} ({error}); give a local copy with --data") from error
    return digest.hexdigest()


def _unzip(url: str, file: IO[bytes], folder: Path) -> None:
    # zipfile keeps every member inside the folder, makes no links, and checks each member's CRC.
    with zipfile.ZipFile(file) as archive:
        _refuse_huge(url, sum(member.file_size for member in archive.infolist()))
        archive.extractall(folder)


def _untar(url: str, file: IO[bytes], folder: Path) -> None:
    with tarfile.open(fileobj=file) as archive:
        total = 0
        for member in archive:
            if member.isfile():  # no links or devices
                _refuse_huge(url, total := total + member.size)
                archive.extract(member, folder, filter="data")


def _refuse_huge(url: str, size: int) -> None:
    if size > MOST_BYTES:
        raise DataError(f"{url}: larger than the limit of {MOST_BYTES >> 30} GB")
