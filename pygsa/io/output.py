"""Writing a file whole or not at all."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from pygsa.io.text import FilePath, file_and_sheet


def check_not_input(path: FilePath, inputs: Iterable[FilePath]) -> None:
    """Refuse an output that is one of the inputs under any name, or lies inside one, such as a zarr store."""
    target = Path(path).expanduser().resolve()
    for source in (file_and_sheet(given)[0].expanduser().resolve() for given in inputs):
        if source.exists() and (target.is_relative_to(source) or (target.exists() and target.samefile(source))):
            raise ValueError(f"Writing {path} would overwrite the input {source}. Choose another place for the output.")


@contextmanager
def whole_file(path: FilePath, inputs: Iterable[FilePath] = ()) -> Iterator[Path]:
    """A temporary path of the same name to write to, which replaces ``path`` in one step if the block succeeds."""
    check_not_input(path, inputs)
    target = Path(path).expanduser().resolve()
    if target.exists() and not target.is_file():
        raise ValueError(f"{path} exists and is not a regular file. Give the name of a file to write.")
    target.parent.mkdir(parents=True, exist_ok=True)
    # Beside the target, since a rename is atomic only within one file system.
    with TemporaryDirectory(prefix=".pygsa-", dir=target.parent) as folder:
        draft = Path(folder) / Path(path).name
        yield draft
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
