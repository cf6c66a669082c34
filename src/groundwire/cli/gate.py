"""`validate` and `verify`."""

from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict

from groundwire.base.errors import UsageError
from groundwire.cli.command import EXIT_CODES, Answer, Command, add_artifacts_option, add_tests_may_change_option
from groundwire.orchestrator.project import Project
from groundwire.terminal.person import person_on_terminal

if TYPE_CHECKING:
    from groundwire.verdicts.report import Counts, Decision, Flag


class ValidateJson(TypedDict):
    """What `validate --json` prints."""

    verdict: str
    """`green`, `defect` or `blocked`."""
    proof: str
    """The kind of proof."""
    strength: str
    """The proof, followed by `gutted` or `import-only` where one applies."""
    import_only: bool
    """Whether the proof is import-only."""
    findings: list[dict[str, object]]
    """Each has `kind`, `message`, `permit` and `changes`."""
    needs_approval: bool
    """Whether changed tests are the only findings."""
    permit: tuple[str, ...]
    """The values to give `--tests-may-change`."""
    flags: "tuple[Flag, ...]"
    """Each has `kind`, `path`, `message` and `line`, which is 0 for a whole file."""
    decisions: "tuple[Decision, ...]"
    """Each has `id` and `state`."""
    remarks: tuple[str, ...]
    """Other things that a reviewer should know."""
    tests: "Counts"
    """The counts `passed`, `failed` and `skipped`."""
    stories: tuple[str, ...]
    """The stories that passed."""
    base: str
    """The git id of the base."""
    tree: str
    """A hash of the files that were gated."""
    report: Path
    """The path of the report."""
    review: dict[str, object]
    """The review's `grade` and `report`."""
    artifacts: tuple[str, ...]
    """The paths of the raw results."""


def _validate_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--base", default="HEAD", metavar="REF", help="compare with the merge base of REF and HEAD")
    parser.add_argument(
        "--kind",
        default="",
        choices=("feature", "fix", "refactor", "docs", "check"),
        help="a feature or fix needs a test that fails without the change",
    )
    add_tests_may_change_option(parser)
    parser.add_argument(
        "--story",
        action="append",
        default=[],
        metavar="NAME",
        help="also walk specs/stories/NAME.md in a browser; may be repeated",
    )
    parser.add_argument("--review", action="store_true", help="after a green gate, have a model review the diff")
    parser.add_argument("--task", default="", metavar="TEXT", help="what the change is meant to do, for --review")
    add_artifacts_option(parser)


def _validate(arguments: Namespace) -> Answer:
    from groundwire.ci.publish import publish_gate
    from groundwire.orchestrator.gating.validation import describe, validate
    from groundwire.terminal.gate_progress import gate_progress

    if arguments.task and not arguments.review:
        raise UsageError("--task is for the reviewer. Add --review, which calls a model.")
    project = Project.find()
    gate = partial(
        validate,
        project,
        arguments.base,
        kind=arguments.kind,
        tests_may_change=arguments.tests_may_change,
        stories=arguments.story,
        person=person_on_terminal(),
    )
    if arguments.review:
        from groundwire.orchestrator.track.reviewed_gate import gate_and_review

        with gate_progress():
            reviewed = gate_and_review(project, gate, arguments.task)
        (report, path, grade, page), text = reviewed, reviewed.describe()
    else:
        with gate_progress():
            report, path = gate()
        grade, page, text = "unchecked", None, describe(report, path)
    publish_gate(project, report, path, arguments.artifacts, review=page)
    data: ValidateJson = {
        "verdict": report.verdict,
        "proof": report.proof,
        "strength": report.strength,
        "import_only": report.import_only,
        "findings": [
            {"kind": found.kind, "message": found.message, "permit": found.permit, "changes": found.changes}
            for found in report.findings
        ],
        "needs_approval": report.needs_approval,
        "permit": report.permit,
        "flags": report.flags,
        "decisions": report.decisions,
        "remarks": report.remarks,
        "tests": report.tests,
        "stories": report.stories,
        "base": report.base,
        "tree": report.tree,
        "report": path,
        "review": {"grade": grade, "report": page},
        "artifacts": report.artifacts,
    }
    return Answer(text, data, EXIT_CODES[report.verdict])


def _verify_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("report", type=Path, metavar="REPORT", help="a gate's report.md")


def _verify(arguments: Namespace) -> Answer:
    from groundwire.orchestrator.gating.gate import verify_report

    project = Project.find()
    project.require_commit()
    path = next(
        (path for path in (arguments.report.absolute(), project.root / arguments.report) if path.is_file()), None
    )
    if not path:
        raise UsageError(f"{arguments.report} is not a file. Give the path of a report that `validate` printed.")
    report, intact, current, problems = verify_report(project, path)
    verdict = report.verdict if report else None
    text = "\n".join(("The report does not verify.", *problems)) if problems else f"Intact and current: {verdict}."
    data = {"verdict": verdict, "intact": intact, "current": current, "problems": problems}
    return Answer(text, data, 0 if verdict == "green" and not problems else 1)


VALIDATE = Command(_validate, _validate_arguments)
VERIFY = Command(_verify, _verify_arguments)
