"""The steps of a note's life: it takes in more, is confirmed, superseded, demoted, promoted or forgotten."""

from typing import Literal

from groundwire.foundation.errors import UsageError
from groundwire.memory.notes.layout import RULES, is_personal
from groundwire.memory.notes.markdown import split_blocks
from groundwire.memory.notes.note import Hook, Note
from groundwire.memory.writing.admission import Lookup
from groundwire.memory.writing.compose import hook_entry, link_entry
from groundwire.memory.writing.draft import Flag, NoteDraft, WriteResult
from groundwire.memory.writing.merging import merge_text
from groundwire.memory.writing.revision import Revision, editable_path

Demotion = Literal["wrong", "outdated"]


def absorb(revision: Revision, note: Note, more: NoteDraft | Note) -> None:
    """Add the text, anchors, links and tags that `note` lacks. Nothing that it has is changed."""
    file = revision.file(note)
    file.set_body(merge_text(file.body, more.body, also_known=f"{note.title}\n\n{note.body}"))
    links = [link for link in more.links if link not in note.links and link.target != note.id]
    file.add("links", [link_entry(link) for link in links])
    file.add("anchors", [anchor for anchor in more.anchors if anchor not in note.anchors])
    file.add("tags", [tag for tag in more.tags if tag not in note.tags])
    if note.hook == Hook() != more.hook:
        file.set("hook", hook_entry(more.hook))


def activate(revision: Revision, note: Note) -> None:
    file = revision.file(note)
    if note.status != "active":
        file.set("status", "active")
    file.set("verification", "confirmed")
    for key in ("contradicts", "demoted", "superseded_by", "merge_into"):
        file.set(key, None)


def supersede(revision: Revision, old: Note, successor: str) -> None:
    """A proposal is archived instead: a superseded note was once in force, so what it replaced would stay retired."""
    file = revision.file(old)
    never_in_force = old.supersedes and old.status not in ("active", "superseded")
    file.set("status", "archived" if never_in_force else "superseded")
    file.add("superseded_by", [successor])
    revision.touch(old)


def confirm(revision: Revision, note: Note, lookup: Lookup) -> WriteResult:
    """Make the note active and confirmed, and carry out the merge or the supersession that it proposes."""
    target = lookup(note.merge_into) if note.merge_into else None
    if target and not target.retired and target.path != note.path:
        absorb(revision, target, note)
        revision.touch(target)
        flags = [Flag("notice", f"The proposal was removed. Its copy is {revision.discard(note.path)}.")]
        if target.status == "draft":
            flags.append(Flag("notice", f"[[{target.id}]] is still a draft. Read it, then confirm it too."))
        return WriteResult("merged", target.id, editable_path(target), tuple(flags))
    for successor in filter(None, map(lookup, note.superseded_by)):
        if successor.status == "active":
            raise UsageError(f"`{note.id}` is superseded by `{successor.id}`. Demote that note first.")
    activate(revision, note)
    if note.expires and note.expires < revision.today:
        revision.file(note).set("expires", None)
    # A confirmation is dated even when nothing else changes: it is how a person says that an old note still holds.
    revision.file(note).set("updated_at", revision.today)
    replaced = [old for old in map(lookup, note.supersedes) if old and old.path != note.path and old.origin != "spec"]
    for old in replaced:
        supersede(revision, old, note.id)
    notices = tuple(Flag("notice", f"[[{old.id}]] is now superseded.") for old in replaced)
    return WriteResult("updated", note.id, editable_path(note), notices)


def demote(revision: Revision, note: Note, why: Demotion, reason: str) -> WriteResult:
    """A wrong note is deprecated and loses its verification. One that no longer applies is archived."""
    file = revision.file(note)
    file.set("status", "deprecated" if why == "wrong" else "archived")
    file.set("demoted", f"{why}: {reason}" if reason else why)
    if why == "wrong" and file.get("verification"):
        file.set("verification", "single-source")
    flags = [Flag("notice", "Its checks no longer run.")] if note.checks else []
    if note.status == "active":
        flags += [Flag("notice", f"To bring [[{old}]] back, confirm it.") for old in note.supersedes]
    return WriteResult("updated" if revision.touch(note) else "unchanged", note.id, file.path, tuple(flags))


def forget(revision: Revision, note: Note) -> WriteResult:
    if note.origin == "vault":
        notice = f"A copy is kept, outside git, in {revision.discard(note.path)}."
    else:
        demote(revision, note, "outdated", "forgotten")
        notice = f"{note.path} is not Groundwire's to delete, so it was archived in {editable_path(note)}."
    return WriteResult("forgotten", note.id, note.path, (Flag("notice", notice),))


def promote(revision: Revision, note: Note) -> WriteResult:
    """Write the note's rule into RULES.md. The note is archived, unless its checks must keep running."""
    rules = revision.open(RULES)
    if f"[[{note.id}]]" in rules.body and revision.file(note).get("promoted_to"):
        return WriteResult("unchanged", note.id, RULES)
    if note.status != "active" or note.origin == "spec" or note.task or is_personal(note.path):
        raise UsageError(f"Only an active, shared note can become a rule. If `{note.id}` is a draft, confirm it first.")
    opening = next((section.text for section in note.sections if section.text), "")
    blocks = split_blocks(note.invariants) or split_blocks(note.decision or opening)[:1]
    texts = [" ".join(block.split()).lstrip("-*+ ") for block in blocks if not block.startswith("<!--")]
    lines = "".join(f"- {text} ([[{note.id}]])\n" for text in texts or [note.title])
    before = rules.body.rstrip("\n") or "# Rules"
    rules.set_body(before + ("\n" if before.rpartition("\n")[2].startswith("- ") else "\n\n") + lines)
    revision.file(note).set("promoted_to", RULES)
    if not note.checks:
        revision.file(note).set("status", "archived")
    revision.touch(note)
    notice = "The note stays active, so that its checks keep running." if note.checks else "The note was archived."
    return WriteResult("updated", note.id, RULES, (Flag("notice", notice),))
