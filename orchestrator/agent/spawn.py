"""Run one skill in a fresh context: a brief goes in, and a pointer comes back."""

from pathlib import Path

from groundwire.foundation.records import masked
from groundwire.modes.channel import Channel
from groundwire.orchestrator.agent.graph import run_agent
from groundwire.orchestrator.agent.loop import Agent
from groundwire.orchestrator.agent.pointer import Outcome, Pointer, load_outcome, pointer_to, save_outcome, verdict_of
from groundwire.orchestrator.agent.session import Session
from groundwire.orchestrator.agent.transcript import Transcript
from groundwire.orchestrator.providers.messages import Message
from groundwire.orchestrator.providers.models import OUTSIDE_AGENT
from groundwire.orchestrator.runs.events import Returned, Spawned
from groundwire.skills.brief import Brief
from groundwire.skills.finishing import Finish
from groundwire.skills.loader import Skill
from groundwire.skills.objections import objections
from groundwire.skills.prompts import system_prompt
from groundwire.skills.results import RESULTS, Result
from groundwire.skills.rules import read_rules
from groundwire.skills.tools.toolbox import Toolbox

_UNFINISHED = {
    "out of turns": "It used all of `limits.turns` without finishing.",
    "out of time": "It ran past `limits.subagent_seconds` without finishing.",
    "stuck": "It was stopped for repeating itself with no progress.",
}


def spawn(session: Session, name: str, brief: Brief, folder: Path, channel: Channel | None = None) -> Pointer:
    """Called again with the same folder, it goes on where it stopped, or returns the result that it has.

    Only a skill that a person called gets a `channel`. No tool spawns, so subagents never nest.
    """
    outcome = load_outcome(folder) or _run(session, session.crew.skills[name], brief, folder, channel)
    pointer = pointer_to(outcome, session.run.relative(folder / "report.md"))
    session.run.emit(Returned(name, pointer["verdict"], pointer["summary"], pointer["report"]))
    return pointer


def _run(session: Session, skill: Skill, brief: Brief, folder: Path, channel: Channel | None) -> Outcome:
    if (spec := session.crew.models.spec(skill.name)) and spec.provider == OUTSIDE_AGENT:
        from groundwire.orchestrator.hosts.acp.worker import run_outside_worker

        return run_outside_worker(session, skill, brief, folder, spec.model, channel)
    agent = _assemble(session, skill, brief, folder, channel)
    session.project.library.refresh()
    if not agent.transcript.messages:
        session.run.emit(Spawned(skill.name, agent.model.name, session.run.relative(folder)))
        files = list(dict.fromkeys([*brief.files, *brief.mapped_files]))
        notes = agent.toolbox.grounding.recall("entry", brief.query, files)
        agent.transcript.replace([*agent.opening(), *([Message("user", notes)] if notes else [])])
    ending = run_agent(agent, attended=channel is not None)
    if outcome := load_outcome(folder):
        return outcome
    last_result = agent.transcript.messages[-1].text[:300]
    summary = f"{_UNFINISHED[ending]} The last thing that it was told: {last_result}"
    outcome = Outcome(ending, {"summary": summary}, agent.transcript.grounded.acknowledged)
    save_outcome(folder, outcome)
    return outcome


def _assemble(session: Session, skill: Skill, brief: Brief, folder: Path, channel: Channel | None) -> Agent:
    project, mode = session.project, session.crew.modes[skill.mode]
    transcript = Transcript(folder / "transcript.jsonl", project.mask)
    grounding = session.grounding(skill.name, transcript.grounded)
    permissions = session.permissions(mode, granted=(*skill.writes, *brief.specs_may_change), plan=brief.plan)
    workspace = session.workspace(permissions, grounding, folder, channel)

    def keep(result: Result) -> None:
        applied = masked(grounding.state.acknowledged, project.mask)
        save_outcome(folder, Outcome(verdict_of(result), masked(result, project.mask), applied))

    def opening() -> list[Message]:
        prompt = system_prompt(skill, mode, read_rules(project.root), attended=channel is not None)
        return [Message("system", prompt), Message("user", brief.render())]

    def check(result: Result) -> list[str]:
        return objections(result, project.root, workspace.files, project.library)

    finish = Finish(RESULTS[skill.result], grounding, check, keep)
    return Agent(
        skill=skill.name,
        model=session.crew.models.for_skill(skill.name),
        transcript=transcript,
        toolbox=Toolbox(permissions, workspace, [finish.tool]),
        opening=opening,
        limits=project.settings.limits,
        budget=session.budget,
        emit=session.run.emit,
        finish=finish,
        changing=session.mark.changing,
    )
