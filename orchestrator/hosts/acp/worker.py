"""One pass of `work` by an outside agent: grounded before, answered during, and audited after."""

from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from groundwire.foundation.errors import Blocked
from groundwire.foundation.records import load_record, masked, save_record
from groundwire.foundation.snapshots import changes, snapshot
from groundwire.modes.channel import Channel
from groundwire.modes.permissions import Permissions
from groundwire.orchestrator.agent.pointer import Outcome, save_outcome, verdict_of
from groundwire.orchestrator.agent.session import Session
from groundwire.orchestrator.hosts.acp import prompts
from groundwire.orchestrator.hosts.acp.command import agent_words
from groundwire.orchestrator.hosts.acp.warden import Warden
from groundwire.orchestrator.runs.events import Spawned, Warned
from groundwire.skills.brief import Brief
from groundwire.skills.grounding import Grounded
from groundwire.skills.loader import Skill
from groundwire.skills.rules import read_rules
from groundwire.skills.workspace.audit import Audit, AuditResult
from groundwire.skills.workspace.files import Files
from groundwire.skills.workspace.paths import following_links

FORMAT_VERSION = 1


class _Start(Struct):
    """The tree before the pass, against which a resumed pass still finds what the agent has changed."""

    tree: str


def run_outside_worker(
    session: Session, skill: Skill, brief: Brief, folder: Path, command: str, channel: Channel | None
) -> Outcome:
    """The agent's process is gone, and its forbidden changes are undone, however this ends."""
    project, mode = session.project, session.crew.modes[skill.mode]
    words = agent_words(command, project.root)

    from groundwire.orchestrator.hosts.acp.turns import Turns  # It needs the extra that was just checked for.

    permissions = session.permissions(mode, granted=(*skill.writes, *brief.specs_may_change), plan=brief.plan)
    warden = _warden(session, skill, permissions, _closed_kinds(session, command, channel))
    start, resumed = _start(session, folder)
    session.run.emit(Spawned(skill.name, f"acp:{command}", session.run.relative(folder)))
    project.library.refresh()

    def follow_up() -> str:
        found = changes(project.git, start, snapshot(project.git))
        warden.review([path for change in found for path in (change.path, change.old_path) if path])
        return warden.follow_up()

    notes = warden.grounding.recall("entry", brief.query, list(dict.fromkeys([*brief.files, *brief.mapped_files])))
    earlier = (prompts.RESUMED, follow_up()) if resumed else ()
    prompt = prompts.first_prompt(skill, mode, read_rules(project.root), brief, notes, *earlier)
    audit = Audit(project.root, permissions, folder)
    with session.mark.changing():
        audit.begin()
        try:
            verdict, change = Turns(session, skill.name, warden, folder).run(words, command, prompt, follow_up)
        finally:
            undone = _report_audit(session, audit.finish())
    change = replace(change, summary="\n\n".join(filter(None, [undone, change.summary])))
    outcome = Outcome(verdict or verdict_of(change), masked(change, project.mask), warden.grounding.state.acknowledged)
    save_outcome(folder, outcome)
    return outcome


def _warden(session: Session, skill: Skill, permissions: Permissions, closed: dict[str, str]) -> Warden:
    root, mask = session.project.root, session.project.mask
    grounding = session.grounding(skill.name, Grounded())
    return Warden(root, Files(root, permissions, mask), following_links(root, permissions), grounding, mask, closed)


def _closed_kinds(session: Session, command: str, channel: Channel | None) -> dict[str, str]:
    """A question to the person restarts this step, which a live agent would not survive. So there is one, at first."""
    closed = {"switch_mode": "Your mode is set by Groundwire, and stays as it is."}
    if not session.project.settings.sandbox.network:
        closed["fetch"] = "The project's settings allow no use of the network."
    if channel and not channel.approve("Let this outside agent run commands without asking?", command):
        closed["execute"] = "The person declined all commands. Work with the file tools alone."
    return closed


def _start(session: Session, folder: Path) -> tuple[str, bool]:
    """The tree at which the pass began, and whether that was in an earlier process."""
    path = folder / "start.json"
    if path.exists():
        return load_record(path, _Start, FORMAT_VERSION).tree, True
    tree = snapshot(session.project.git)
    save_record(path, _Start(tree), FORMAT_VERSION)
    return tree, False


def _report_audit(session: Session, audit: AuditResult) -> str:
    """What was undone, for the person and for the next pass."""
    if audit.unrestored:
        paths = ", ".join(audit.unrestored[:20])
        raise Blocked(f"The outside agent made a forbidden change that cannot be undone: {paths}.")
    if not audit.undone:
        return ""
    others = " Git rewrote files, so its other changes went too." if audit.rolled_back else ""
    kept = f" What was there is kept in {session.run.relative(audit.kept)}." if audit.kept else ""
    message = f"Forbidden changes of the outside agent were undone: {', '.join(audit.undone[:20])}.{others}{kept}"
    session.run.emit(Warned(message))
    return message
