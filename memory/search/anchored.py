"""Find notes by what they are anchored to."""

from collections.abc import Iterable
from typing import NamedTuple

from groundwire.memory.anchors.anchor import Anchor, covers, folders_of, is_glob, tails_of
from groundwire.memory.anchors.citations import citations_in_comments
from groundwire.memory.anchors.codebase import Codebase
from groundwire.memory.search.catalog import Catalog
from groundwire.memory.search.filters import as_list

DECLARED, NAMED, CITED, GUESSED = 1.0, 0.8, 0.7, 0.4
# A top folder that more notes than this name, such as `src/`, is not what any of them is about.
_CROWD = 5


class Tie(NamedTuple):
    """Why a note belongs with an anchor. Only a tie that `governs` can hold a write."""

    key: int
    strength: float
    reason: str
    governs: bool = False


class _Row(NamedTuple):
    key: int
    anchor: Anchor
    declared: bool

    def tie(self, *, exact: bool = True) -> Tie:
        strength = (DECLARED if self.declared else NAMED) * (1 if exact else 0.8)
        reason = f"anchor {self.anchor}" if self.declared else f"its text names {self.anchor.target}"
        return Tie(self.key, strength, reason, governs=True)


def ties_to(catalog: Catalog, code: Codebase, anchor: Anchor) -> list[Tie]:
    """Every tie to an anchor, those that only inform included."""
    ties = [] if anchor.kind == "file" else _by_name(catalog, anchor)
    if path := anchor.path:
        around = [*file_ties(catalog, code, path), *_inside(catalog, path), *_hints(catalog, code, path)]
        ties += around if anchor.kind == "file" else [tie._replace(strength=tie.strength * 0.8) for tie in around]
    return ties


def file_ties(catalog: Catalog, code: Codebase, path: str) -> list[Tie]:
    """The ties through a note's own anchors and text. This reads neither comments nor history."""
    tails = [start for tail in tails_of(path) for start in folders_of(tail)]
    rows = _rows(catalog, "file", ["", *folders_of(path), *tails])
    ties = []
    for row in rows:
        target = row.anchor.target
        if row.declared:
            ties += [row.tie(exact=target == path)] if covers(target, path) else []
        elif target == path:
            ties.append(row.tie())
        elif path.startswith(f"{target}/") or (is_glob(target) and covers(target, path)):
            stem = row.anchor.stem
            if "/" in stem or sum(other.anchor.stem == stem and not other.declared for other in rows) <= _CROWD:
                ties.append(row.tie(exact=False))
        elif f"/{target}/" in f"/{path}/" and code.is_only_place_named(target, path):
            ties.append(row.tie(exact=path.endswith(target)))
    return ties + _by_definition(catalog, code, path)


def _by_definition(catalog: Catalog, code: Codebase, path: str) -> list[Tie]:
    """Notes that name, without saying where it is, a symbol that this file defines."""
    identifiers = code.identifiers(path)
    rows = _rows(catalog, "symbol", {name.casefold() for name in identifiers})
    rows = [row for row in rows if not row.anchor.path and identifiers.issuperset(row.anchor.name.split("."))]
    if not rows:
        return []
    defined = code.symbols(path)
    members = {name.rpartition(".")[2] for name in defined}
    module = path.rpartition("/")[2].partition(".")[0]
    return [
        row.tie(exact=False)
        for row in rows
        if row.anchor.name in defined
        or row.anchor.name.rpartition(f"{module}.")[2] in defined
        or (row.declared and row.anchor.name in members)
    ]


def _by_name(catalog: Catalog, wanted: Anchor) -> list[Tie]:
    def same(anchor: Anchor) -> bool:
        shorter, longer = sorted((f".{anchor.name}".casefold(), f".{wanted.name}".casefold()), key=len)
        return longer.endswith(shorter) and (anchor.path == wanted.path or not (anchor.path and wanted.path))

    return [row.tie() for row in _rows(catalog, wanted.kind, [wanted.stem]) if same(row.anchor)]


def _inside(catalog: Catalog, pattern: str) -> list[Tie]:
    """Notes anchored to files within a folder or a glob."""
    stem = Anchor("file", pattern).stem
    low, high = (f"{stem}/", f"{stem}0") if stem else ("", "\U0010ffff")
    found = catalog.connection.execute(
        "SELECT note, target, declared FROM anchors WHERE kind = 'file' AND stem >= ? AND stem < ?", (low, high)
    )
    rows = [_Row(key, Anchor("file", target), declared) for key, target, declared in found]
    return [row.tie(exact=False)._replace(governs=False) for row in rows if covers(pattern, row.anchor.target)]


def _hints(catalog: Catalog, code: Codebase, path: str) -> list[Tie]:
    ties = [
        Tie(card.key, CITED, f"a comment in {path} cites it")
        for reference in citations_in_comments(code.text(path))
        for card in catalog.named(reference)[:1]
    ]
    traces = catalog.connection.execute("SELECT name, commit_id, cited FROM history WHERE path = ?", (path,))
    for name, commit, cited in traces.fetchall():
        reason = f"commit {commit} changed {path} and {'cites' if cited else 'changed'} it"
        ties += (Tie(card.key, GUESSED, reason) for card in catalog.named(name)[:1])
    return ties


def files_in_history(catalog: Catalog, key: int) -> list[str]:
    rows = catalog.connection.execute(
        "SELECT DISTINCT path FROM names JOIN history USING (name) WHERE note = ? ORDER BY path", (key,)
    )
    return [path for (path,) in rows]


def _rows(catalog: Catalog, kind: str, stems: Iterable[str]) -> list[_Row]:
    found = catalog.connection.execute(
        "SELECT note, kind, target, declared FROM anchors WHERE kind = ? AND stem IN (SELECT value FROM json_each(?))",
        (kind, as_list(list(stems))),
    )
    return [_Row(key, Anchor(kind, target), declared) for key, kind, target, declared in found]
