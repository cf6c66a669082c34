"""The commands in which agents change code: `work`, `autopilot`, `demo` and `chat`."""

import signal
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from types import FrameType
from typing import TYPE_CHECKING

from groundwire.base.errors import UsageError
from groundwire.cli.command import EXIT_CODES, Answer, Command, add_artifacts_option, add_tests_may_change_option, warn
from groundwire.orchestrator.plans.plan import KINDS
from groundwire.orchestrator.project import Project
from groundwire.orchestrator.track.job import Job
from groundwire.terminal.person import on_terminal

if TYPE_CHECKING:
    from groundwire.orchestrator.models.models import Models


def drive(project: Project, job: Job, models: "Models | None" = None, artifacts: Path | None = None) -> Answer:
    """Run `job` in view of the person."""
    from groundwire.ci.publish import publish
    from groundwire.orchestrator.track.graph import run_track
    from groundwire.orchestrator.track.wording import Ending, describe_result
    from groundwire.terminal.progress import progress

    ending = Ending()
    try:
        with progress(diffs=job.inline) as (listener, person):
            asked = person if job.attended else None
            result = run_track(project, job, models=models, person=asked, listeners=[listener, ending.follow])
    except KeyboardInterrupt as interrupt:
        steer = 'groundwire work --continue "TEXT"' if job.task else 'edit the plan, or add --answer "TEXT"'
        go_on = "groundwire work --continue" if job.task else "run the same command"
        undo = "groundwire undo" + ("" if Path.cwd().is_relative_to(project.root) else f", in {project.root}")
        if ending.interruption:
            interrupt.add_note(ending.with_choices(go_on, steer, undo))
        raise
    for warning in publish(project, result, artifacts):
        warn(warning)
    return Answer(describe_result(result), result, EXIT_CODES[result.outcome])


def _shared_arguments(parser: ArgumentParser) -> None:
    add_tests_may_change_option(parser)
    parser.add_argument("--keep-edits", action="store_true", help="make your uncommitted edits part of the stage")
    parser.add_argument("--answer", default="", metavar="TEXT", help="reply to a stopped run, or steer it")
    add_artifacts_option(parser)


def _work_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("task", nargs="?", metavar="TASK", help="what to change; the result stays uncommitted")
    parser.add_argument("--plan", metavar="PLAN", help="take this plan's next open stage instead, and commit it")
    parser.add_argument(
        "--continue", dest="follow_up", action="store_true", help="follow the last task up: TASK says what to change"
    )
    parser.add_argument("--kind", choices=KINDS, help="of a TASK; a feature or a fix needs a test that failed before")
    _shared_arguments(parser)


def _work(arguments: Namespace) -> Answer:
    attended = on_terminal() and not arguments.json
    if arguments.follow_up:
        from groundwire.orchestrator.track.follow_ups import follow_up

        if arguments.plan:
            raise UsageError("--continue follows up a task. To steer a plan's stopped stage, use --answer.")
        last = follow_up(Project.find(), arguments.task or "")
    else:
        last = Job()
    job = Job(
        task=last.task or arguments.task or "",
        plan=arguments.plan,
        kind=arguments.kind or last.kind,
        context=last.context,
        follow_up=last.follow_up,
        one_stage=True,
        tests_may_change=tuple(dict.fromkeys([*last.tests_may_change, *arguments.tests_may_change])),
        keep_edits=arguments.keep_edits,
        attended=attended,
        inline=attended,
        answer=arguments.answer,
    )
    return drive(Project.find(), job, artifacts=arguments.artifacts)


def _autopilot_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "plan",
        nargs="?",
        metavar="PLAN",
        help="a file, a folder with a tasks.md, or the NAME of plans/NAME.md; default: the one active plan in plans/",
    )
    parser.add_argument("--attended", action="store_true", help="ask about every choice that has no obvious default")
    parser.add_argument("--worktree", action="store_true", help="run beside your checkout, on groundwire/NAME")
    parser.add_argument("--push", action="store_true", help="push the branch after each green stage")
    _shared_arguments(parser)


def _autopilot(arguments: Namespace) -> Answer:
    from groundwire.orchestrator.runs.lines import Line

    job = Job(
        plan=arguments.plan,
        tests_may_change=tuple(arguments.tests_may_change),
        keep_edits=arguments.keep_edits,
        attended=arguments.attended,
        answer=arguments.answer,
        push=arguments.push,
    )
    project = Project.find()
    if arguments.worktree:
        from groundwire.orchestrator.parallel.worktrees import job_in_worktree

        project, job = job_in_worktree(project, job, warn)
        print(Line("worktree", str(project.root)), file=sys.stderr)
    return drive(project, job, artifacts=arguments.artifacts)


WORK = Command(_work, _work_arguments)
AUTOPILOT = Command(_autopilot, _autopilot_arguments)


def _demo_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", nargs="?", type=Path, metavar="DIR", help="a new folder (default: a temporary one)")
    parser.add_argument("--model", metavar="PROVIDER:NAME", help="let this model do the plan, in place of the script")


def _demo(arguments: Namespace) -> Answer:
    from groundwire.demo.example import closing, create_example, interruption, introduction
    from groundwire.demo.script import scripted_models
    from groundwire.orchestrator.models.models import Models

    model = arguments.model
    if model is not None:
        Models({}, model).require(["the demo"])
    root = create_example(arguments.folder, model)
    print(introduction(root, model), file=sys.stderr)
    try:
        answer = drive(Project.find(root), Job(), Models({}, model or scripted_models(root)))
    except KeyboardInterrupt:  # The usual advice, to run the same command again, would meet a full folder.
        message = interruption(root, model)
        return Answer(message, {"error": {"message": message}}, 130)
    return answer._replace(text=f"{answer.text}\n\n{closing(root, model)}")


DEMO = Command(_demo, _demo_arguments)


def _chat_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--events", type=Path, metavar="FILE", help="append a JSON line for each context shift")
    parser.add_argument("--continue", dest="resume", action="store_true", help="go on with the last conversation")


def _chat(arguments: Namespace) -> Answer:
    from groundwire.cli.catalog import COMMANDS
    from groundwire.orchestrator.runs.result import RunUsage
    from groundwire.terminal.chat.loop import Chat, Terminated, open_screen
    from groundwire.terminal.chat.screen import ShiftLog

    def terminate(_signal: int, _frame: FrameType | None) -> None:
        raise Terminated

    signal.signal(signal.SIGTERM, terminate)  # `main` puts the earlier handler back.
    project, shift_log = Project.find(), ShiftLog(arguments.events)
    chat = Chat.open(project, shell_commands=COMMANDS)
    screen = open_screen(chat, keep_stdout=arguments.json)
    screen.shift_log = shift_log
    chat.hold(screen, resume=arguments.resume)
    if chat.failure and not on_terminal():  # A script must learn that its last line got no answer.
        raise chat.failure
    return Answer("", {"turns": screen.lines_read, "memory": chat.memory_diff, "usage": RunUsage.of(chat.usage)})


CHAT = Command(_chat, _chat_arguments)
