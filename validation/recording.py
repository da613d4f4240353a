"""R's answers, saved with the versions that gave them and a fingerprint of what was asked."""

import hashlib
import json
from collections.abc import Mapping

import numpy as np
import pandas as pd

from pygsa.r._referee import Referee
from validation.case import HERE

RECORDINGS = HERE / "recordings"


class StaleRecordingError(AssertionError):
    """The recording does not answer the question that the case now asks."""


class Recorder(Referee):
    """Asks R, and keeps the answers."""

    def __init__(self):
        super().__init__()
        self.calls = []

    def __call__(self, reference, /, **inputs):
        output = super().__call__(reference, **inputs)
        self.calls.append({"reference": reference, **fingerprint(inputs), "output": _encode(output)})
        return output

    def save(self, key):
        path = RECORDINGS / f"{key}.json"
        path.parent.mkdir(exist_ok=True)
        text = json.dumps({"versions": self.versions, "calls": self.calls}, separators=(",", ":"))
        path.write_text(text + "\n", encoding="utf-8")


class Replayer(Referee):
    """Gives a case's recorded answers, in order, if it asks the recorded questions."""

    def __init__(self, key):
        super().__init__()
        self._advice = f"Record it with: pytest validation --record --family {key.split('/')[0]}"
        path = RECORDINGS / f"{key}.json"
        if not path.exists():
            raise StaleRecordingError(f"{key} has no recording. {self._advice}")
        recording = json.loads(path.read_text(encoding="utf-8"))
        self.versions, self._calls = recording["versions"], iter(recording["calls"])

    def __call__(self, reference, /, **inputs):
        call = next(self._calls, {})
        if call.get("reference") != reference or not same_inputs(call, fingerprint(inputs)):
            raise StaleRecordingError(f"The inputs of {reference} are not the recorded ones. {self._advice}")
        return _decode(call["output"])


def fingerprint(inputs):
    """A hash of all that is exact (names, shapes, text, whole numbers), and two sums for each input's floats.

    Floats differ in their last bits between machines. Rounding them before hashing would only make a mismatch rare,
    so their length and a fixed projection are kept instead, to be compared within a tolerance.
    """
    digest, sums = hashlib.sha256(), {}
    for name in sorted(inputs):
        floats = [np.empty(0)]
        digest.update(json.dumps([name, _exact_part(inputs[name], floats)]).encode())
        if (values := np.concatenate(floats)).size:
            sums[name] = [float(np.linalg.norm(values)), float(values @ np.sin(np.arange(1, values.size + 1) ** 2.0))]
    return {"hash": digest.hexdigest()[:16], "sums": sums}


def same_inputs(first, second):
    """Whether two fingerprints differ by no more than rounding."""
    return first["hash"] == second["hash"] and all(
        np.allclose(sums, second["sums"][name], rtol=0, atol=1e-10 * sums[0]) for name, sums in first["sums"].items()
    )


def _exact_part(value, floats):
    if value is None:
        return None
    if isinstance(value, pd.Series | pd.DataFrame):
        values = dict(value.items()) if isinstance(value, pd.DataFrame) else value.array
        return [_exact_part(value.index, floats), _exact_part(values, floats)]
    if isinstance(value, Mapping):
        return {str(name): _exact_part(item, floats) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_exact_part(item, floats) for item in value]
    array = np.asarray(value)
    if array.dtype.kind != "f":
        return array.astype(str).tolist()
    finite = np.isfinite(array)
    floats.append(np.where(finite, array, 0).ravel())
    return [array.shape, np.flatnonzero(~finite).tolist(), array[~finite].astype(str).tolist()]


def _encode(value):
    if isinstance(value, np.ndarray):
        return {"dtype": value.dtype.name, "shape": value.shape, "values": value.ravel().tolist()}
    if isinstance(value, dict):
        return {"named": {name: _encode(item) for name, item in value.items()}}
    return value and [_encode(item) for item in value]


def _decode(value):
    if not isinstance(value, dict):
        return value and [_decode(item) for item in value]
    if "named" in value:
        return {name: _decode(item) for name, item in value["named"].items()}
    return np.array(value["values"], dtype=value["dtype"]).reshape(value["shape"])
