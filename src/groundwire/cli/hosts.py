"""The commands for other agents: `install`, `mcp`, `hook` and `pre-push`."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from groundwire.base.errors import UsageError
from groundwire.base.secrets import mask
from groundwire.cli.command import EXIT_CODES, Answer, Command, require_extra, warn
from groundwire.cli.hook import answer_hook
from groundwire.hosts.catalog import HOSTS
from groundwire.orchestrator.project import Project, find_root

if TYPE_CHECKING:
    from groundwire.hosts.install.installation import Installation

_OFFER = "Also: `groundwire install pre-push` gates each push, and `groundwire install github` each pull request."
_NEXT = {
    "pre-push": "Each push of a branch is now gated. `groundwire doctor` tries the gate.",
    "github": "Next: make its step that installs your tests' needs fit the project, then commit it.",
}


def _install_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("host", type=str.lower, choices=[*HOSTS, *_NEXT], help="an agent, git's hook, or a workflow")
    parser.add_argument("--action", default="", metavar="OWNER/REPO@REF", help="for github: your copy of Groundwire")
    parser.add_argument("--dry-run", action="store_true", help="show the changes as a diff, and write nothing")
    parser.add_argument("--remove", action="store_true", help="take out what an install added")


def _install(arguments: Namespace) -> Answer:
    from groundwire.hosts.install.installation import GATE_IS_OFF

    name, (changes, warnings, tested) = arguments.host, _carry_out(arguments)
    for warning in warnings:
        warn(warning)
    files = [{"path": change.path, "action": change.action, "diff": mask(change.diff)} for change in changes]
    lines = [file["diff"] if arguments.dry_run else f"{file['action']} {file['path']}" for file in files]
    lines = lines or ["Nothing to change."]
    if arguments.dry_run:
        lines.append("This was a dry run, and nothing was written.")
    if tested:
        lines.append(f"Self-test passed: `{tested}` held an edit.")
        lines += [] if GATE_IS_OFF in warnings else ["The gate runs when the agent stops, and sends a defect back."]
        lines += [f"Next: {HOSTS[name].trust}", _OFFER]
    elif changes and not (arguments.dry_run or arguments.remove):
        lines.append(_NEXT[name])
    return Answer("\n".join(lines), {"host": name, "files": files, "warnings": warnings, "tested": tested or None})


def _carry_out(arguments: Namespace) -> "Installation":
    from groundwire.hosts.install import installation, push_hook, workflow

    root, name, dry_run = find_root(Path.cwd().resolve()), arguments.host, arguments.dry_run
    if arguments.action and name != "github":
        raise UsageError("--action is for `groundwire install github`.")
    if name in HOSTS:
        return (installation.remove if arguments.remove else installation.install)(root, HOSTS[name], dry_run=dry_run)
    if name == "github" and arguments.remove:
        return workflow.remove_workflow(root, dry_run=dry_run)
    if name == "github":
        return workflow.install_workflow(root, arguments.action, Project.find(root).settings.gate.line, dry_run=dry_run)
    if not (root / ".git").exists():
        raise UsageError(f"{root} is not in a git repository. Run `git init` first.")
    from groundwire.base.git import Git

    return (push_hook.remove_push_hook if arguments.remove else push_hook.install_push_hook)(Git(root), dry_run=dry_run)


INSTALL = Command(_install, _install_arguments)


def _pre_push_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("remote", metavar="REMOTE", help="the hook's first argument; its lines go on standard input")


def _pre_push(arguments: Namespace) -> Answer:
    from groundwire.hosts.pushes import pushes
    from groundwire.orchestrator.gating.gate import GateRequest
    from groundwire.orchestrator.gating.validation import describe, run_and_keep
    from groundwire.skills.workspace.git_hooks import SKIP_VARIABLE
    from groundwire.terminal.gate_progress import gate_progress

    if sys.stdin.isatty():
        raise UsageError("This is for git's hook, which `groundwire install pre-push` adds. Use `groundwire validate`.")
    project, lines, gated, code = Project.find(), [], [], 0
    for push in pushes(project.git, arguments.remote, sys.stdin.buffer.read().decode(errors="replace")):
        project.require_commit()
        with gate_progress():
            report, path = run_and_keep(project, GateRequest(push.base, commit=push.commit))
        lines.append(f"Groundwire on {push.branch}, since {push.base[:10]}: {describe(report, path)}")
        gated.append({**push._asdict(), "verdict": report.verdict, "report": path})
        if code := EXIT_CODES[report.verdict]:
            lines.append(f"Nothing was pushed. To approve this and push all the same: {SKIP_VARIABLE}=1 git push")
            break
    return Answer("\n".join(lines), {"pushes": gated}, code)


PRE_PUSH = Command(_pre_push, _pre_push_arguments)


def _serve(_arguments: Namespace) -> int:
    require_extra("The MCP server", "mcp", "mcp")
    from groundwire.hosts.mcp_server import build_server

    build_server(find_root(Path.cwd().resolve())).run("stdio")
    return 0


MCP = Command(_serve)


def _hook_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("host", type=str.lower, choices=HOSTS, help="the agent whose event is on standard input")


def _hook(arguments: Namespace) -> int:
    return answer_hook(HOSTS[arguments.host], as_json=arguments.json, debug=arguments.debug)


HOOK = Command(_hook, _hook_arguments)
