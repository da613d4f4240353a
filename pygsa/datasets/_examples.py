"""The real studies that the tutorials use. They keep their own licences, so they are downloaded and not bundled."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pooch

from pygsa._messages import check_choice
from pygsa.datasets._download import Provider, fetch_files
from pygsa.io.output import whole_file
from pygsa.io.text import FilePath


@dataclass(frozen=True)
class Example:
    """Files in the ``data`` folder of a repository on GitHub, at one commit."""

    terms: str
    repository: str
    commit: str
    #: For each file that the user gets, its name in the repository and its SHA-256.
    files: dict[str, tuple[str, str]]
    write: Callable[[Path, Path], object] = shutil.copyfile


def _as_text(source: Path, target: Path) -> None:
    import rdata

    (frame,) = rdata.read_rda(source).values()
    frame.to_csv(target, sep="\t", index=False, float_format="%.15g")


EXAMPLES = {
    "airway": Example(
        "Himes et al. (2014), GEO GSE52778, as counted for the bioconnector workshops. CC BY-NC-SA 4.0.",
        "bioconnector/workshops",
        "68ff3e4868b0e5673a1c4399828a3e0adc72f8e4",
        {
            "counts.csv": ("airway_rawcounts.csv", "504f3148e23e84061f3f28d109a37732ccc9f1f8e4833b00b105307f2f8eb326"),
            "samples.csv": ("airway_metadata.csv", "05bd7e78a0ca5b2a2f60ec715296381ca19f31a8c5a51e70c9f60583fa9fcf97"),
        },
    ),
    "interferon": Example(
        "Kang et al. (2018), GEO GSE96583, as sampled for the R package muscat. GPL 3.",
        "HelenaLC/muscat",
        "017b290b414212c357e184d17edcca27f4302ace",
        {"cells.rda": ("example_sce.rda", "f66811fa513a01a91dae01bad308e96ed5238277246b911d8e1cd5f4425c3ed9")},
    ),
    "ubiquitin": Example(
        "Zhang et al. (2017), as distributed with the R package DEP. Artistic 2.0.",
        "arnesmits/DEP",
        "b425d8d0db67b15df4b8bcf87729ef0bf5800256",
        {
            "proteinGroups.txt": ("UbiLength.rda", "8452e42419c79e3f299aad0dafccaacab8a60e5395e46f7dde7ef6f79b09605c"),
            "samples.tsv": (
                "UbiLength_ExpDesign.rda",
                "0a9f9ac38949822454c31d5c101c1abf8ec4bf689387161f126ec44fcafdc3ee",
            ),
        },
        _as_text,
    ),
}


def fetch_example(name: str, folder: FilePath | None = None) -> Path:
    """Download the files of a real study that a tutorial uses.

    The download is cached. A file that is in the folder already is left as it is.

    Parameters
    ----------
    name
        ``"airway"`` has RNA-seq counts of airway muscle cells with and without a steroid (Himes et al. 2014).
        ``"interferon"`` has single blood cells with and without interferon β (Kang et al. 2018). ``"ubiquitin"`` has
        MaxQuant's intensities for the proteins that bind ubiquitin chains (Zhang et al. 2017).
    folder
        Where to put the files. By default it is a folder of the study's name, in the working directory.

    Returns
    -------
    The folder.

    Examples
    --------
    >>> folder = pygsa.datasets.fetch_example("airway")
    >>> adata = pygsa.io.read_expression(folder / "counts.csv", obs=folder / "samples.csv")
    """
    check_choice("example", name, EXAMPLES)
    example, target = EXAMPLES[name], Path(folder or name).expanduser()
    address = f"https://raw.githubusercontent.com/{example.repository}/{example.commit}/data"
    urls = {source: f"{address}/{source}" for source, _ in example.files.values()}
    release = example.commit[:7]
    fetch_files(Provider(name, example.terms, release, release), release, urls, partial(_hand_over, example, target))
    return target


def _hand_over(example: Example, folder: Path, *downloads: Path) -> None:
    for (source, digest), download in zip(example.files.values(), downloads, strict=True):
        if pooch.file_hash(str(download)) != digest:
            raise ConnectionError(f"{source} is not the file that was expected. Download it again, or report this.")
    for name, download in zip(example.files, downloads, strict=True):
        if not (folder / name).exists():
            with whole_file(folder / name) as draft:
                example.write(download, draft)
