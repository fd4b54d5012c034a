"""Fetch a file once."""

import hashlib
from http.client import HTTPException
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import urlopen

from tqdm.auto import tqdm

from textmorph.atomic import replacing
from textmorph.errors import TextmorphError

_TIMEOUT_SECONDS = 30
_CHUNK_BYTES = 1 << 16


def download(url: str, folder: Path) -> Path:
    """The file under `folder`, fetched unless it is there. Only a whole transfer is kept."""
    target = folder / hashlib.sha256(url.encode()).hexdigest()[:8] / Path(urlsplit(url).path).name
    if target.is_file():
        return target
    try:
        _fetch(url, target)
    except (OSError, HTTPException, ValueError) as error:
        cause = getattr(error, "reason", error)
        raise TextmorphError(
            f"Could not download {url}: {cause}. Check the address and the network and try again, "
            f"or fetch the file yourself and save it as {target}."
        ) from error
    return target


def _fetch(url: str, target: Path) -> None:
    with urlopen(url, timeout=_TIMEOUT_SECONDS) as response, replacing(target) as file:
        if response.headers.get_content_type() == "text/html":
            raise OSError("the server sent a web page in place of the file")
        size = int(response.headers.get("Content-Length", 0))
        with tqdm(desc=target.name, total=size or None, unit="B", unit_scale=True) as progress:
            while chunk := response.read(_CHUNK_BYTES):
                progress.update(file.write(chunk))
        # Reading in chunks, urllib takes a closed connection for the end of the file.
        if file.tell() < max(size, 1):
            raise OSError(f"the transfer was cut off after {file.tell():,} bytes")
