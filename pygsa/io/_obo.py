"""Ontologies in the OBO format."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from pygsa._messages import examples
from pygsa.io._table import MOST_TABLE_BYTES
from pygsa.io.text import FilePath, open_text
from pygsa.record import mention

_TAGS = {"id", "name", "namespace", "is_a", "relationship", "alt_id", "is_obsolete", "replaced_by"}
_HEADER_TAGS = {"default-namespace", "data-version"}
# A value may be followed by {name=value} modifiers and by a comment.
_TRAILER = re.compile(r"(\s+\{[^{}]*=[^{}]*\})?(\s+!.*)?$")
_ESCAPES = {"n": " ", "t": " ", "W": " "}

_Stanza = dict[str, list[str]]


@dataclass(frozen=True, eq=False)
class Obo:
    """The terms that are in use, and their edges."""

    terms: pd.DataFrame
    edges: pd.DataFrame
    #: For each alternative id and replaced term, the terms that stand for it now.
    successors: dict[str, list[str]]
    release: str


def read_obo(path: FilePath) -> Obo:
    """Read the terms of an OBO 1.2 or 1.4 file."""
    (_, header), *stanzas = _stanzas(path)
    if not stanzas:
        raise ValueError(f"{path} has no [Term]. Give an ontology in OBO format, such as go-basic.obo, first.")
    default_namespace = header.get("default-namespace", [""])[0]
    by_id: dict[str, _Stanza] = {}
    for line, stanza in stanzas:
        if len(stanza.get("id", ())) != 1:
            raise ValueError(f"{path}, line {line}: a [Term] needs exactly one id. Check that the file is complete.")
        # The format lets several stanzas describe one term.
        if (first := by_id.setdefault(stanza["id"][0].split()[0], stanza)) is not stanza:
            first.update({tag: first.get(tag, []) + values for tag, values in stanza.items()})
    current = {term: tags for term, tags in by_id.items() if not tags.get("is_obsolete", [""])[0].startswith("true")}
    terms = pd.DataFrame(
        {
            "name": [_text(tags.get("name", [""])[0]) for tags in current.values()],
            "namespace": [_text(tags.get("namespace", [default_namespace])[0]) for tags in current.values()],
        },
        index=list(current),
    )
    successors = _successors(by_id, current)
    return Obo(terms, _edges(path, by_id, current, successors), successors, header.get("data-version", [""])[0])


def _stanzas(path: FilePath) -> Iterator[tuple[int, _Stanza]]:
    """The header and then each term: its first line, and the values of the tags that matter."""
    start, tags = 1, _HEADER_TAGS
    stanza: _Stanza = {}
    with open_text(path, most_bytes=MOST_TABLE_BYTES) as text:
        for number, line in enumerate(text, 1):
            tag, colon, value = line.strip().partition(":")
            if tag in tags and (value := value.strip()):
                stanza.setdefault(tag, []).append(value)
            elif tag.startswith("[") and "]" in tag:
                if tags:
                    yield start, stanza
                start, stanza, tags = number, {}, _TAGS if tag.startswith("[Term]") else set()
            elif tag and not colon and tags is _TAGS and not line.endswith("\n") and not tag.startswith("!"):
                raise ValueError(f"{path}, line {number}: the file ends inside a line. Copy or download it again.")
    if tags:
        yield start, stanza


def _text(value: str) -> str:
    if "!" in value or "{" in value:
        value = _TRAILER.sub("", " ".join(value.split()), count=1)
    return re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), value) if "\\" in value else value


def _successors(by_id: dict[str, _Stanza], current: dict[str, _Stanza]) -> dict[str, list[str]]:
    steps: dict[str, list[str]] = {}
    for term, tags in by_id.items():
        for alternative in tags.get("alt_id", ()):
            steps.setdefault(alternative.split()[0], []).append(term)
        for replacement in tags.get("replaced_by", ()):
            steps.setdefault(term, []).append(replacement.split()[0])
    successors = {}
    for old in steps.keys() - current.keys():
        # A replacement may itself have been replaced.
        reached = [old]
        for term in reached:
            reached.extend(new for new in ([] if term in current else steps.get(term, [])) if new not in reached)
        if found := [term for term in reached if term in current]:
            successors[old] = found
    return successors


def _edges(
    path: FilePath, by_id: dict[str, _Stanza], current: dict[str, _Stanza], successors: dict[str, list[str]]
) -> pd.DataFrame:
    edges, missing = [], {}
    for term, tags in current.items():
        links = [("is_a", value.split()[0]) for value in tags.get("is_a", ())]
        for value in tags.get("relationship", ()):
            if len(words := value.split()) < 2:
                raise ValueError(f"{path}: a relationship of {term} names no term. Check that the file is complete.")
            links.append((words[0], words[1]))
        for relation, parent in links:
            if parent in current:
                edges.append((term, parent, relation))
            elif parent in successors:
                edges.extend((term, new, relation) for new in successors[parent] if new != term)
            else:
                missing[parent] = term
    # An edge may lead into another ontology, or to an obsolete term. One that leads nowhere means that terms are lost.
    prefixes = {term.rpartition(":")[0] for term in by_id}
    if lost := [term for term in missing if term not in by_id and term.rpartition(":")[0] in prefixes]:
        raise ValueError(
            f"{path} links to {len(lost):,} terms that it does not define: {examples(lost)}. It may be truncated: "
            "copy or download it again, or add those terms."
        )
    if missing:
        mention(
            "edges_left_out",
            f"{path}: left out the edges to {len(missing):,} terms that are obsolete or of another ontology.",
        )
    return pd.DataFrame(edges, columns=["child", "parent", "relation"])
