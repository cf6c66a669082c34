"""Audit the graph: links that lead nowhere, and notes that nothing leads to."""

from collections.abc import Iterator, Sequence

from groundwire.memory.notes.layout import VAULT
from groundwire.memory.notes.note import Mention, Note
from groundwire.memory.notes.references import Resolver, name_key
from groundwire.memory.upkeep.finding import Finding, fault, warning


def link_findings(notes: Sequence[Note]) -> Iterator[Finding]:
    resolver = Resolver(notes)
    connected = set()
    for note in notes:
        typed = [*(link.target for link in note.links), *note.superseded_by]
        for reference in (*typed, *(mention.target for mention in note.mentions)):
            if (target := resolver.resolve(reference, note.path)) and target is not note:
                connected |= {note.path, target.path}
        if not note.retired:
            yield from _broken_links(note, resolver)
    for note in notes:
        if note.origin == "vault" and not note.retired and not note.anchors and note.path not in connected:
            yield warning("orphan", note, "No link or anchor leads to this note. Add one with `mem update`.")


def _broken_links(note: Note, resolver: Resolver) -> Iterator[Finding]:
    written = {mention.target for mention in note.mentions if mention.kind == "wikilink"}
    for link in note.links:
        # Other tools point `related` at any document, which need not be a note.
        loose = note.origin != "vault" and link.type == "related_to"
        if not loose and link.target not in written and not resolver.resolve(link.target, note.path):
            yield fault("broken-link", note, f"The {link.type} link to `{link.target}` names no note.")
    for mention in filter(_promises_a_note, note.mentions):
        if (target := resolver.resolve(mention.target, note.path)) is None:
            yield fault("broken-link", note, f"[[{mention.target}]] names no note.", mention.line)
        elif not _has_heading(target, mention.heading):
            yield warning(
                "broken-link", note, f"[[{mention.target}]] has no heading `{mention.heading}`.", mention.line
            )


def _promises_a_note(mention: Mention) -> bool:
    return mention.kind == "wikilink" or (mention.kind == "path" and mention.target.startswith(f"{VAULT}/"))


def _has_heading(note: Note, heading: str) -> bool:
    """`#^name` points at a block, and `#A#B` at a heading under another."""
    wanted = name_key(heading.rpartition("#")[2])
    return not wanted or heading.startswith("^") or any(name_key(part.heading) == wanted for part in note.sections)
