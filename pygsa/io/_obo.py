"""Ontologies in the OBO format. obonet takes seconds longer over GO, and fastobo refuses files that others read."""

import re
from dataclasses import dataclass

import pandas as pd

from pygsa._messages import examples
from pygsa.io._table import MOST_TABLE_BYTES
from pygsa.io.text import FilePath, open_text
from pygsa.record import mention

_TAGS = "id|name|namespace|is_a|relationship|alt_id|is_obsolete|replaced_by|default-namespace|data-version"
_CLAUSE = re.compile(rf"\n[ \t]*(?:\[(\w+)\]|({_TAGS}):[ \t]*(\S.*))")
# A value may be followed by {name=value} modifiers and by a comment, and \ escapes a character.
_NOT_TEXT = re.compile(r"\s+\{[^{}]*=[^{}]*\}(\s+!.*)?$|\s+!.*|\\(.)")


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
    tags = _values_by_tag(path)
    if not (ids := dict(tags["id"])):
        raise ValueError(f"{path} has no [Term]. Give an ontology in OBO format, such as go-basic.obo, first.")
    obsolete = {term for term, value in tags["is_obsolete"] if value.startswith("true")}
    current = {term: None for term in ids if term not in obsolete}
    fields = {"name": "", "namespace": dict(tags["default-namespace"]).get("", "")}
    texts = {tag: {term: _text(value) for term, value in reversed(tags[tag])} for tag in fields}
    terms = pd.DataFrame(texts, index=list(current), dtype=object).fillna(fields)
    steps = [(value.split()[0], term) for term, value in tags["alt_id"]]
    successors = _successors(steps + [(term, value.split()[0]) for term, value in tags["replaced_by"]], current)
    edges, missing = [], set()
    for term, link in [(term, f"is_a {value}") for term, value in tags["is_a"]] + tags["relationship"]:
        if len(words := link.split()) < 2:
            raise ValueError(f"{path}: a relationship of {term} names no term. Check that the file is complete.")
        if term not in current:
            continue
        if (parent := words[1]) in current:
            edges.append((term, parent, words[0]))
        elif parent in successors:
            edges.extend((term, new, words[0]) for new in successors[parent] if new != term)
        else:
            missing.add(parent)
    # An edge may lead into another ontology, or to an obsolete term. One that leads nowhere means that terms are lost.
    prefixes = {term.rpartition(":")[0] for term in ids}
    if lost := sorted(term for term in missing - ids.keys() if term.rpartition(":")[0] in prefixes):
        raise ValueError(
            f"{path} links to {len(lost):,} terms that it does not define: {examples(lost)}. It may be truncated: "
            "copy or download it again, or add those terms."
        )
    if missing:
        mention("edges_left_out", f"{path}: left out the edges to {len(missing):,} obsolete or foreign terms.")
    release = dict(tags["data-version"]).get("", "").strip()
    return Obo(terms, pd.DataFrame(edges, columns=["child", "parent", "relation"]), successors, release)


def _values_by_tag(path: FilePath) -> dict[str, list[tuple[str, str]]]:
    """For each tag, its terms and values. The header's term is empty. The format puts a stanza's id first."""
    with open_text(path, most_bytes=MOST_TABLE_BYTES) as stream:
        text = "\n" + stream.read()
    if re.fullmatch(r"\s*\w+", text[text.rfind("\n") :]):
        raise ValueError(f"{path} ends inside a line. Copy or download it again.")
    tags: dict[str, list[tuple[str, str]]] = {tag: [] for tag in _TAGS.split("|")}
    kind, term = "Term", ""
    for stanza, tag, value in _CLAUSE.findall(text):
        if stanza:
            kind, term = stanza, "?"
        elif kind == "Term":
            term = value.split()[0] if tag == "id" else term
            if term == "?":
                raise ValueError(f"{path}: a [Term] has {tag}: {value[:60]} before any id. Put its id first.")
            tags[tag].append((term, value))
    return tags


def _text(value: str) -> str:
    return _NOT_TEXT.sub(lambda found: " " if found[2] in ("n", "t", "W") else found[2] or "", value).strip()


def _successors(steps: list[tuple[str, str]], current: dict[str, None]) -> dict[str, list[str]]:
    onward: dict[str, list[str]] = {}
    for old, new in steps:
        if old not in current:
            onward.setdefault(old, []).append(new)
    successors = {}
    for old in onward:
        # A replacement may itself have been replaced.
        reached = [old]
        for term in reached:
            reached.extend(new for new in onward.get(term, ()) if new not in reached)
        if found := [term for term in reached if term in current]:
            successors[old] = found
    return successors
