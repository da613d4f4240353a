"""Each sample's part in the global test against globaltest's subjects."""

from collections.abc import Iterator
from typing import Any

from pygsa import tl
from pygsa.design import Design
from pygsa.r._quantity import OWN_R, Fault, Quantity
from pygsa.r._referee import Referee
from pygsa.r.adapters._inside import in_globaltest, one_set

REFERENCE = "globaltest::subjects"
_ORDER = "In the linear model, globaltest's standard deviation adjusts the similarities on the wrong side."
DIFFERENCES = (f"{_ORDER} pygsa's is that of the statistic, as globaltest's is in the logistic model.",)


def compare(r: Referee, data: Any, sets: Any, design: Design, **options: Any) -> Iterator[Quantity]:
    table, fit, x = one_set(r, tl.sample_influence, data, sets, design, options)
    asked, table = in_globaltest(fit, "linear"), table.set_index("sample").loc[x.index]
    theirs = r("globaltest_subjects", x=x.to_numpy(), outcome=asked["outcome"], null=asked["null"])
    for column, values in theirs["given"].items():
        fault = Fault(_ORDER, f"{column}, by definition")
        yield Quantity(column, x.index, table[column], values, by="globaltest", rtol=1e-8, fault=fault)
    for column, values in theirs["defined"].items():
        yield Quantity(f"{column}, by definition", x.index, table[column], values, by=OWN_R, rtol=1e-8)
