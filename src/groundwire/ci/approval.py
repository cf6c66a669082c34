"""Let a maintainer's label permit the tests that a pull request's gate has listed.

A gate that lacks only permission uploads its list, under a name made of the commit and the list. A label counts for
the lists that were there before it, and since the last forced push, which could bring an old commit back. So nothing is
written to the pull request, and a fork's read-only token is enough. An approval ends when its artifact expires.

The action pipes `validate --json` into this module, which prints the permissions with a NUL after each.
"""

import hashlib
import json
import os
import re
import sys
from collections.abc import Iterable, Iterator
from itertools import count
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

from groundwire.base.errors import Blocked
from groundwire.ci.annotations import Annotation

_PAGE = 100
_AGAIN = "Read the list in this job's summary. To permit it, remove the label and add it again."


def request_name(permit: Iterable[str], changes: Iterable[str]) -> str:
    """The name of the artifact that shows this list to have been asked for. Empty outside a pull request."""
    if not (pull := _pull_request()):
        return ""
    asked = json.dumps([pull["head"]["sha"], sorted(permit), sorted(changes)])
    return f"groundwire-asks-{pull['number']}-{hashlib.sha256(asked.encode()).hexdigest()[:32]}"


def approver(label: str, request: str) -> str:
    """Who permitted `request` by adding `label`. Raises `Blocked` with the reason if nobody did."""
    events = list(_rows(f"issues/{_pull_request()['number']}/events"))
    own = [event for event in events if (event.get("label") or {}).get("name", "").casefold() == label.casefold()]
    last = max(own, key=lambda event: (event["created_at"], event["id"]), default=None)
    if not last or last["event"] != "labeled":
        raise Blocked("It is no longer on the pull request.")
    forced = max((event["created_at"] for event in events if event["event"] == "head_ref_force_pushed"), default="")
    lists = _rows("actions/artifacts", "artifacts", name=request)
    if not any(forced < each["created_at"] < last["created_at"] for each in lists):
        raise Blocked(f"It was added before these tests were listed for this commit. {_AGAIN}")
    login: str = (last["actor"] or {}).get("login", "ghost")
    # The triage role, and a bot that sorts pull requests, can add a label too.
    if login.endswith("[bot]") or _get(f"collaborators/{quote(login)}/permission")["permission"] not in (
        "admin",
        "write",
    ):
        raise Blocked(f"{login} added it, and only a person who may write to the repository can permit tests.")
    return login


def main(label: str) -> None:
    gate = json.load(sys.stdin)
    if not gate.get("needs_approval"):
        return
    changes = [change for finding in gate["findings"] for change in finding["changes"]]
    try:
        login = approver(label, request_name(gate["permit"], changes))
    except Blocked as cause:
        print(Annotation("warning", "Groundwire", f"The label `{label}` permits nothing. {cause}"), file=sys.stderr)
    else:
        print(Annotation("notice", "Groundwire", f"{login} permitted: {', '.join(gate['permit'])}"), file=sys.stderr)
        print(*map(_exactly, gate["permit"]), sep="\0", end="\0")


def _exactly(permit: str) -> str:
    """A file is permitted by a glob, in which `conftest.py` would stand for every file of that name."""
    return permit if "::" in permit else "/" + re.sub(r"[\[\]{}]", r"\\\g<0>", permit)


def _pull_request() -> dict[str, Any]:
    path = os.environ.get("GITHUB_EVENT_PATH")
    return json.loads(Path(path).read_bytes()).get("pull_request", {}) if path and Path(path).is_file() else {}


def _rows(path: str, key: str = "", **query: str) -> Iterator[dict[str, Any]]:
    for page in count(1):
        answer = _get(f"{path}?{urlencode({**query, 'per_page': _PAGE, 'page': page})}")
        yield from (rows := answer[key] if key else answer)
        if len(rows) < _PAGE:
            return


def _get(path: str) -> Any:
    from urllib.request import Request, urlopen  # Every gate loads this module, and few get here.

    request = Request(f"{os.environ['GITHUB_API_URL']}/repos/{os.environ['GITHUB_REPOSITORY']}/{path}")
    request.add_unredirected_header("Authorization", f"Bearer {os.environ['LABEL_TOKEN']}")
    request.add_header("Accept", "application/vnd.github+json")
    try:
        with urlopen(request, timeout=30) as answer:
            return json.load(answer)
    except (OSError, ValueError) as error:
        raise Blocked(
            f"GitHub did not give {path.partition('?')[0]}: {error}. "
            "The job needs the permissions `actions: read` and `pull-requests: read`."
        ) from None


if __name__ == "__main__":
    main(sys.argv[1])
