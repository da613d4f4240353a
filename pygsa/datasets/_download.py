"""Fetching a provider's files once, and keeping them by release."""

import os
import re
import sys
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import IO, TypeVar

import pooch
import requests
from tqdm import tqdm

from pygsa._messages import log, option
from pygsa.io.output import whole_file

MOST_DOWNLOAD_BYTES = 2 << 30
_MOST_INDEX_BYTES = 8 << 20
Parsed = TypeVar("Parsed")


@dataclass(frozen=True)
class Provider:
    """A source of files. Its releases match the pattern ``releases``, and the page ``index`` names the latest.

    ``listed`` is the pattern of a release on that page, with ``{}`` in its place. Without a page, ``example`` is the
    latest.
    """

    name: str
    terms: str
    releases: str
    example: str
    index: str | None = None
    listed: str = "{}"


def cache_folder() -> Path:
    """The folder in which downloaded collections are kept.

    Returns
    -------
    The folder that the environment variable ``PYGSA_CACHE`` names, or else pygsa's folder in the user's cache.

    Examples
    --------
    >>> downloads = sorted(pygsa.datasets.cache_folder().glob("*"))
    """
    return Path(os.environ.get("PYGSA_CACHE") or pooch.os_cache("pygsa")).expanduser()


def choose_release(provider: Provider, release: str | int | None, names: list[str]) -> str:
    """The release to use: the one asked for, or the newest whose files are all cached, or the provider's latest."""
    if release is None:
        kept = (file.name.split("_")[1] for file in cache_folder().glob(f"{provider.name}_*_{names[0]}"))
        whole = [found for found in kept if all(_cached(provider, found, name).exists() for name in names)]
        if whole:
            return _newest(whole)
    if release is None or release == "latest":
        return _latest(provider)
    if not re.fullmatch(provider.releases, str(release)):
        raise ValueError(
            f"{provider.name} has no release {release!r}. Write one like {provider.example!r}, or 'latest'."
        )
    return str(release)


def fetch_files(
    provider: Provider, release: str, urls: Mapping[str, str | None], parse: Callable[..., Parsed]
) -> Parsed:
    """What ``parse`` makes of the files. Downloads enter the cache only once all have arrived and been parsed."""
    paths = [_cached(provider, release, name) for name in urls]
    # The terms are shown with the download, and logged with each later use.
    (log.info if all(path.exists() for path in paths) else log.warning)(f"{provider.name} {release}. {provider.terms}")
    with ExitStack() as drafts:
        for i, url in enumerate(urls.values()):
            if paths[i].exists():
                continue
            if url is None:
                raise ValueError(
                    f"{paths[i]} is not cached, and {provider.name} keeps no archive. Use "
                    f"{option('release', 'latest')}."
                )
            try:
                paths[i] = drafts.enter_context(whole_file(paths[i]))
            except OSError as error:
                raise OSError(f"Cannot write to the cache ({error}). Name another folder in PYGSA_CACHE.") from None
            with paths[i].open("wb") as file:
                _download(url, file, MOST_DOWNLOAD_BYTES)
        return parse(*paths)


def _cached(provider: Provider, release: str, name: str) -> Path:
    return cache_folder() / f"{provider.name}_{release}_{name}"


def _latest(provider: Provider) -> str:
    if provider.index is None:
        return provider.example
    page = BytesIO()
    _download(provider.index, page, _MOST_INDEX_BYTES, whole_lines=False)
    text = page.getvalue().decode(errors="replace").strip()
    if not (found := re.findall(provider.listed.format(f"({provider.releases})"), text)):
        raise ConnectionError(
            f"{provider.index} does not name a release. Pass one, like {option('release', provider.example)}."
        )
    return _newest(found)


def _newest(releases: list[str]) -> str:
    return max(releases, key=lambda release: [int(part) for part in re.findall(r"\d+", release)])


def _download(url: str, file: IO[bytes], most_bytes: int, *, whole_lines: bool = True) -> None:
    if mirror := os.environ.get("PYGSA_MIRROR"):
        url = f"{mirror.rstrip('/')}/{url.removeprefix('https://')}"
    try:
        # pooch's downloader has no limit on the size, and does not say whether the server stated one.
        with requests.get(url, stream=True, timeout=30) as response:
            response.raise_for_status()
            size, chunk = int(response.headers.get("content-length", 0)), b""
            with tqdm(total=size, unit="B", unit_scale=True, disable=not (whole_lines and sys.stderr.isatty())) as bar:
                for chunk in response.iter_content(1 << 16):
                    if file.tell() + len(chunk) > most_bytes:
                        raise OSError(f"it is past the limit of {most_bytes >> 20:,} MiB")
                    bar.update(file.write(chunk))
        # Without a stated length, a dropped connection looks like the end. Gzip notices by itself.
        unsized = "content-length" not in response.headers and "transfer-encoding" not in response.headers
        if whole_lines and unsized and not url.endswith(".gz") and not chunk.endswith(b"\n"):
            raise OSError("it ends in the middle of a line")
    except OSError as error:  # The errors of requests are all of this kind.
        raise ConnectionError(
            f"Could not download {url} ({error}). Nothing was kept. Check the network and the release, or "
            "download the file elsewhere and read it with pygsa.io."
        ) from None
