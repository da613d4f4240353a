"""For tests and benchmarks that need R: they skip visibly without it, or fail where PYGSA_REQUIRE_R demands it."""

import os
from contextlib import contextmanager

import pytest

from pygsa.r import RMissingError, _session
from pygsa.r._referee import preload

NOT_IN_DEBIAN = {"fgsea", "globaltest", "mixOmics", "PMA", "topGO"}


@contextmanager
def skip_without_r():
    """Turn a missing R or R package into a skip. PYGSA_REQUIRE_R=debian or =all makes it a failure."""
    required = os.environ.get("PYGSA_REQUIRE_R", "")
    if required not in ("", "debian", "all"):
        pytest.fail(f"PYGSA_REQUIRE_R must be 'debian' or 'all', not {required!r}.")
    try:
        yield
    except RMissingError as error:
        excused = required == "debian" and error.packages and set(error.packages) <= NOT_IN_DEBIAN
        if required and not excused:
            pytest.fail(f"PYGSA_REQUIRE_R={required}, but: {error}", pytrace=False)
        pytest.skip(f"NOT RUN IN R: {', '.join(error.packages) or 'R or rpy2'} is missing")


def needs_r(*packages):
    """The versions of R and these packages, or a skip."""
    with skip_without_r():
        return _session.require(packages)


def r_call(reference, /, **inputs):
    """A call of a reference on inputs that are already in R, or a skip. Its ``version`` names the packages."""
    versions = needs_r(*_session.packages_of(reference))
    from rpy2.rinterface_lib import openrlib

    # R calls Python now and then, to look for Ctrl-C. That is no part of a peer's time, and a worker that R has forked
    # would wait for ever if another Python thread held the GIL at that moment.
    openrlib.rlib.ptr_R_ProcessEvents = openrlib.ffi.NULL
    call = preload(reference, **inputs)
    call.version = ", ".join(f"{name} {version}" for name, version in versions.items())
    return call
