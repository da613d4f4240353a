"""Gene sets from the name of a bundled collection, or from files."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pygsa import io
from pygsa._messages import examples, option, tool
from pygsa.datasets._bundled import BUNDLED
from pygsa.io.text import FilePath
from pygsa.sets.gene_sets import GeneSets


def named_sets(sources: Sequence[FilePath], **reading: Any) -> GeneSets:
    """One bundled collection, or the sets of these files. A file wins over a collection of its name."""
    for source in sources:
        if str(source).lower() in BUNDLED and not Path(source).is_file():
            if len(sources) > 1:
                raise ValueError(f"The bundled {str(source)!r} cannot be joined to other sets. Test them one by one.")
            if reading:
                raise ValueError(f"{option(min(reading))} is for a file, and {str(source)!r} is bundled. Drop it.")
            return BUNDLED[str(source).lower()]()
        if not Path(source).suffix and not Path(source).expanduser().exists():
            raise FileNotFoundError(
                f"There is no file {str(source)!r}. Name a file of gene sets, or one of the collections that come with "
                f"pygsa: {examples(BUNDLED, 10)}. {tool('datasets.fetch')} downloads others, such as 'reactome'."
            )
    return io.read_gene_sets(sources[0] if len(sources) == 1 else list(sources), **reading)
