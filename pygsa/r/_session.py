"""The embedded R session, and the reference functions in ``r_reference/R``."""

import os
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

from pygsa._messages import check_choice, log

_HERE = Path(__file__).parent
BRIDGE = _HERE / "bridge.R"
# A wheel holds the references inside this package; a checkout has them at its top.
REFERENCES = _HERE / "r_reference" if (_HERE / "r_reference").is_dir() else _HERE.parents[1] / "r_reference"
_PART_OF_R = {"base", "grDevices", "methods", "splines", "stats", "tools", "utils"}


class RError(RuntimeError):
    """R stopped with an error. The message is R's own."""


class RMissingError(ImportError):
    """R, rpy2 or an R package is not installed. The message says what to install."""

    def __init__(self, message: str, packages: Iterable[str] = ()) -> None:
        super().__init__(message)
        #: The missing R packages; empty when R or rpy2 itself is missing.
        self.packages = tuple(packages)


@cache
def interface() -> Any:
    """``rpy2.rinterface``, with R started."""
    libraries = os.environ.get("LD_LIBRARY_PATH")
    try:
        from rpy2 import rinterface

        rinterface.initr()
    # Without a usable R, importing rpy2 raises anything from ValueError to cffi's own errors.
    except Exception as error:
        raise RMissingError(
            f"The R bridge could not start ({error}). Install R (on Debian or Ubuntu: apt install r-base-dev) so that "
            "`R` is on the PATH or R_HOME is set, and then, in pygsa's source folder: pip install '.[r]'. "
            "R 4.2 needs an older rpy2: pip install 'rpy2<3.6'. "
            "An R from conda needs the Python of its own environment."
        ) from error
    # R's library path matters only when a process starts, and would give a Python child the system's libpython.
    os.environ.pop("LD_LIBRARY_PATH", None)
    if libraries is not None:
        os.environ["LD_LIBRARY_PATH"] = libraries
    return rinterface


def run(function: Any, *arguments: Any, **named: Any) -> Any:
    """Call an R function on R values, silently and with a fixed seed. R's warnings go to the log."""
    outcome = load("guarded", BRIDGE)(function, *arguments, **named)
    value, error, warnings = outcome
    for warning in warnings:
        log.info(f"R warned: {warning}")
    if len(error):
        raise RError(f"R stopped: {error[0]}")
    return value


@cache
def load(name: str, *files: Path) -> Any:
    """A function from R files, which get an environment of their own and leave the user's workspace alone."""
    base = interface().baseenv
    environment = base["new.env"](parent=interface().globalenv)
    for file in files:
        base["sys.source"](str(file), envir=environment)
    return environment[name]


def require(packages: Iterable[str]) -> dict[str, str]:
    """The versions of R and of these packages, which are loaded. Missing ones are refused, with how to get them."""
    versions = {package: _version(package) for package in packages}
    if missing := [package for package, version in versions.items() if not version]:
        quoted = ", ".join(f'"{package}"' for package in missing)
        raise RMissingError(
            f'R lacks {", ".join(missing)}. In R, run: install.packages("BiocManager"); '
            f"BiocManager::install(c({quoted}))",
            missing,
        )
    return {"R": _version("base")} | versions


def _version(package: str) -> str:
    return str(run(load("version_of", BRIDGE), package)[0])


def files_of(name: str) -> list[Path]:
    """The files of the references that this one lists after ``# Uses:``, and then its own."""
    check_choice("R reference", name, sorted(file.stem for file in (REFERENCES / "R").glob("*.R")))
    own = REFERENCES / "R" / f"{name}.R"
    used = re.findall(r"^# Uses: (.*)", own.read_text(encoding="utf-8"), re.MULTILINE)
    return [*(file for other in re.findall(r"\w+", " ".join(used)) for file in files_of(other)), own]


def packages_of(name: str) -> list[str]:
    """The packages that a reference names with ``::`` or ``library()``."""
    code = re.sub(r"#.*", "", "\n".join(file.read_text(encoding="utf-8") for file in files_of(name)))
    return sorted({"".join(found) for found in re.findall(r"([\w.]+)::|library\(([\w.]+)", code)} - _PART_OF_R)
