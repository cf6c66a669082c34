"""`init`, `trust` and `allow`, and the question that any command puts when settings lack consent."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from groundwire.base.display import counted, one_line, visible
from groundwire.base.errors import UsageError
from groundwire.cli.command import Answer, Command
from groundwire.orchestrator.project import Project, find_root
from groundwire.settings.consent import Asked, Consent
from groundwire.settings.file import SETTINGS_FILE
from groundwire.terminal.person import on_terminal, person_on_terminal, read_stdin
from groundwire.verdicts.rules.wording import listing

if TYPE_CHECKING:
    from groundwire.orchestrator.coverage import Found
    from groundwire.orchestrator.setup import SetUp

_PROBLEMS = 5


def _init_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--model", metavar="PROVIDER:NAME", help="the default model to write into the settings")


def _init(arguments: Namespace) -> Answer:
    from groundwire.orchestrator.setup import initialise
    from groundwire.terminal.gate_progress import gate_progress

    project = Project.find()
    with gate_progress():
        done = initialise(project, arguments.model, None if arguments.json else person_on_terminal())
    return Answer("\n".join(map(one_line, _lines(done))), done)


def _lines(done: "SetUp") -> list[str]:
    facts = {
        "Created": ", ".join(done.created),
        "Kept as it was": ", ".join(done.kept),
        "Test command": done.command,
        "Decision records": listing(done.sources),
    }
    lines = [f"{name}: {value}" for name, value in facts.items() if value]
    if trial := done.trial:
        counts = f"{trial.tests.passed} passed, {trial.tests.failed} failed, {trial.tests.skipped} skipped"
        lines += [f"Trial of the gate: {trial.verdict} ({counts})", *(f"- {finding}" for finding in trial.findings)]
        lines += [f"No work can go green until this does. See {trial.report}"] if trial.verdict != "green" else []
    lines += [f"To do: {advice}" for advice in done.advice]
    lines += _findings(done.found)
    commit = "Commit the new files. " if done.created else ""
    return [
        *lines,
        f"Next: {commit}`groundwire validate` gates a change of yours.",
        'With a model: `groundwire work "a small change"`, or `groundwire chat` to plan a larger one.',
    ]


def _findings(found: "Found") -> list[str]:
    standing = f" ({found.in_force} in force, {found.with_checks} with a check)" if found.records else ""
    kinds = ", ".join(f"{count} {when}" for when, count in sorted(found.rules.items()))
    rules = counted(sum(found.rules.values()), "file") + " of rules" + (f" ({kinds})" if kinds else "")
    lines = [f"Not read: {problem}" for problem in found.problems[:_PROBLEMS]]
    lines += [f"Not read: {len(found.problems) - _PROBLEMS} more"] if len(found.problems) > _PROBLEMS else []
    lines += [f"Found: {counted(found.records, 'decision record')}{standing}, {rules}, {counted(found.plans, 'plan')}."]
    if found.examined:
        sample = f", sampled from {found.code_files}" if found.examined < found.code_files else ""
        lines.append(
            f"Under a note or a rule: {found.covered} of {counted(found.examined, 'file')} of code "
            f"({found.covered / found.examined:.0%}{sample}): {found.under_notes} by a note that names them, "
            f"{found.under_rules} by rules for their folder or path."
            + (" The rules for the whole project apply to all." if "always" in found.rules else "")
        )
    return lines


INIT = Command(_init, _init_arguments)


def agrees(question: str) -> bool:
    """False where nobody is there to ask."""
    if not on_terminal():
        return False
    print(visible(question), file=sys.stderr)
    return read_stdin("[y]es, [n]o: ").strip().lower() in ("y", "yes")


def consents(consent: Consent, lacking: Asked) -> bool:
    return agrees(f"{consent.describe(lacking)}\nDo you consent to them, for {consent.root}?")


def _trust_arguments(parser: ArgumentParser) -> None:
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--yes", action="store_true", help="consent without being asked")
    choice.add_argument("--revoke", action="store_true", help="take back all consent for this repository")


def _trust(arguments: Namespace) -> Answer:
    if arguments.revoke:  # It must work with broken settings too.
        Consent(find_root(Path.cwd().resolve())).revoke()
        return Answer("This repository has no consent of yours now.", {"trusted": False, "settings": []})
    project = Project.find()
    consent, asked = project.consent, project.asked
    lacking = consent.unrecorded(asked)
    if lacking and not (arguments.yes or (not arguments.json and consents(consent, asked))):
        raise UsageError(f"{consent.describe(lacking)}\nTo consent to them, run `groundwire trust --yes`.")
    consent.grant(asked, only=True)
    listing = "" if lacking and not arguments.yes else f"{consent.describe(asked)}\n"  # The question showed it.
    text = f"{listing}They have your consent." if asked else "No setting here needs your consent."
    return Answer(text, {"trusted": True, "settings": [right._asdict() for right in asked]})


def _allow_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH", help="a hidden file such as .env, or a place under ~")


def _allow(arguments: Namespace) -> Answer:
    from groundwire.orchestrator.setup import allow

    names = allow(Project.find(), arguments.paths, Path.cwd().resolve())
    text = f"Commands and the gate may now read {', '.join(names)}. See `sandbox.readable` in {SETTINGS_FILE}."
    return Answer(text, {"readable": names})


TRUST = Command(_trust, _trust_arguments)
ALLOW = Command(_allow, _allow_arguments)
