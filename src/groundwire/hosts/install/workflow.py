"""Write the GitHub workflow that gates pull requests, or remove it. One that a person has edited stays."""

import hashlib
import re
from pathlib import Path

from groundwire.base.errors import UsageError
from groundwire.hosts.install.changes import FileChange, read_inside
from groundwire.hosts.install.installation import Installation, apply_changes

WORKFLOW = ".github/workflows/groundwire.yml"
NO_ACTION = "OWNER/groundwire@main"
NAME_THE_ACTION = (
    f"{WORKFLOW} cannot run until it names your copy of Groundwire. "
    "Run `groundwire install github --action OWNER/REPOSITORY@REF`, or edit its `uses`."
)

_EXAMPLE = Path(__file__).resolve().parents[2] / "examples/ci/validate.yml"
_HEADER = "# Gates every pull request, with no model and no secret. Written by `groundwire install github` ({}).\n"
_ENVIRONMENT = re.compile(r"(?<!\S)(?:\./)?(\.?venv)/bin/")
_ACTION = r"\w[\w.-]*/[\w./-]+@\w[\w./-]*"


def install_workflow(root: Path, action: str, gate_command: str, *, dry_run: bool = False) -> Installation:
    """`action` is the copy of Groundwire on GitHub. Without one, that of an earlier install is kept.

    If `gate_command` runs from a virtual environment in the project, the workflow installs into that.
    """
    if action and not re.fullmatch(_ACTION, action, re.ASCII):
        raise UsageError(f"--action {action} is not of the form OWNER/REPOSITORY@REF.")
    before = read_inside(root, WORKFLOW)
    if before and not _is_untouched(before.text):
        return Installation([], [f"{WORKFLOW} is your own, so it was kept."])
    if before and not action:
        action = next((used for used in re.findall(rf"uses: ({_ACTION})", before.text) if "actions/" not in used), "")
    body = _EXAMPLE.read_text().partition("\n")[2].replace(NO_ACTION, action or NO_ACTION)
    if environment := _ENVIRONMENT.search(gate_command):
        body = body.replace("run: pip ", f"run: python -m venv {environment[1]} && {environment[1]}/bin/pip ")
    text = _header(body) + body
    changes = [] if before and before.text == text else [FileChange(WORKFLOW, before, text)]
    if not dry_run:
        apply_changes(root, changes)
    return Installation(changes, [NAME_THE_ACTION] if NO_ACTION in body else [])


def remove_workflow(root: Path, *, dry_run: bool = False) -> Installation:
    before = read_inside(root, WORKFLOW)
    if before and not _is_untouched(before.text):
        return Installation([], [f"{WORKFLOW} has your own edits, so it was kept. Delete it yourself."])
    changes = [FileChange(WORKFLOW, before, None)] if before else []
    if not dry_run:
        apply_changes(root, changes)
    return Installation(changes)


def _header(body: str) -> str:
    return _HEADER.format(hashlib.sha256(body.encode()).hexdigest()[:12])


def _is_untouched(text: str) -> bool:
    return text.startswith(_header(text.partition("\n")[2]))
