"""Loopback stand-ins for GitHub and GitLab, and a runner for the examples' own shell steps.

Nothing has run on either service, and no test runs the steps that upload artifacts.
"""

import base64
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import yaml

ROOT = Path(__file__).parents[2]
STEPS = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"]
STEP = next(step for step in STEPS if step.get("id") == "run")
WRITE_TOKEN, READ_TOKEN = "token-that-writes", "token-that-reads"


def git(folder, *words):
    return subprocess.run(["git", *words], cwd=folder, check=True, capture_output=True, text=True).stdout.strip()


def shell(script, folder, env):
    command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", script]
    return subprocess.run(command, cwd=folder, env=os.environ | env, capture_output=True, text=True)


def check_out(url, folder, depth=1, ref="HEAD"):
    """As both services do: one ref, with a detached HEAD."""
    git(folder.parent, "init", "--quiet", folder / "work")
    git(folder / "work", "remote", "add", "origin", url)
    git(folder / "work", "fetch", "--quiet", f"--depth={depth}", "origin", ref)
    git(folder / "work", "switch", "--quiet", "--detach", "FETCH_HEAD")
    return folder / "work"


def run_action(work, **variables):
    """The result also has the step's `outputs`."""
    (work.parent / "groundwire").symlink_to(Path(sys.executable).parents[1])
    env = dict.fromkeys(STEP["env"], "") | {
        "RUNNER_TEMP": str(work.parent),
        "GITHUB_ACTIONS": "true",
        "GITHUB_OUTPUT": str(work.parent / "output"),
        "GITHUB_SERVER_URL": "https://github.invalid",
        "GITHUB_SHA": git(work, "rev-parse", "HEAD"),
    }
    done = shell(STEP["run"], work, env | variables)
    done.outputs = dict(line.split("=", 1) for line in (work.parent / "output").read_text().splitlines())
    return done


class Forge(ThreadingHTTPServer):
    """Serves the repositories in `folder` over git's smart HTTP, and a pull request over GitHub's REST API."""

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.folder, self.url = folder, f"http://127.0.0.1:{self.server_port}"
        self.events, self.artifacts, self.roles = [], [], {}
        self.permissions = {"actions", "pull-requests"}
        self._seconds = 0

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def label(self, name, login, event="labeled"):
        self.events.append({"event": event, "label": {"name": name}, "actor": {"login": login}, **self._stamp()})

    def force_push(self):
        self.events.append({"event": "head_ref_force_pushed", **self._stamp()})

    def upload(self, name):
        self.artifacts.append({"name": name, **self._stamp()})

    def variables(self, head):
        """Those of a job for the pull request, whose token only reads if it comes from a fork."""
        event = self.folder / f"event-{head}.json"
        event.write_text(json.dumps({"pull_request": {"number": 7, "head": {"sha": head}}}))
        names = {"GITHUB_API_URL": self.url, "GITHUB_REPOSITORY": "o/r", "GITHUB_EVENT_PATH": str(event)}
        return names | {"LABEL_TOKEN": READ_TOKEN}

    def _stamp(self):
        self._seconds += 1
        return {"id": self._seconds, "created_at": f"2026-01-01T00:{self._seconds // 60:02}:{self._seconds % 60:02}Z"}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        if url.path.startswith("/repos/o/r/"):
            status, answer = self._api(url.path.removeprefix("/repos/o/r/"), dict(parse_qsl(url.query)))
            self._send(status, json.dumps(answer).encode())
        else:
            self._git(url)

    do_POST = do_GET  # noqa: N815

    def _api(self, path, query):
        forge = self.server
        # docs.github.com/rest/actions/artifacts: 30 rows a page, 100 at most, and a token with "Actions" (read).
        size = min(int(query.get("per_page", 30)), 100)
        page = slice((int(query.get("page", 1)) - 1) * size, int(query.get("page", 1)) * size)
        if self.command != "GET" or self.headers["Authorization"] != f"Bearer {READ_TOKEN}":
            return 403, {}  # actions/toolkit#159: a fork's token only reads.
        match path.split("/"):
            case ["actions", "artifacts"] if "actions" in forge.permissions:
                named = [each for each in forge.artifacts if each["name"] == query.get("name", each["name"])]
                return 200, {"total_count": len(named), "artifacts": named[page]}
            case ["issues", "7", "events"] if "pull-requests" in forge.permissions:
                return 200, forge.events[page]
            case ["collaborators", login, "permission"]:
                # docs.github.com/rest/collaborators: maintain counts as write, and triage as read.
                role = forge.roles.get(login, "none")
                return 200, {"permission": {"maintain": "write", "triage": "read"}.get(role, role)}
        return 403, {"message": "Resource not accessible by integration"}

    def _git(self, url):
        token = (
            base64.b64decode(self.headers.get("Authorization", "").removeprefix("Basic ")).decode().partition(":")[2]
        )
        if "git-receive-pack" in self.path and token != WRITE_TOKEN:
            # GitLab's job token may read and not push (gitlab-runner, shells/abstract.go, supplies it).
            self._send(403 if token == READ_TOKEN else 401, b"", {"WWW-Authenticate": 'Basic realm="forge"'})
            return
        env = {
            "GIT_PROJECT_ROOT": str(self.server.folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": "job",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": url.path,
            "QUERY_STRING": url.query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
        }
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        done = subprocess.run(["git", "http-backend"], env=os.environ | env, input=body, capture_output=True)
        head, _, content = done.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        self._send(int(headers.pop("Status", "200")[:3]), content, headers)

    def _send(self, status, content, headers=None):
        self.send_response(status)
        for name, value in {**(headers or {}), "Content-Length": str(len(content))}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass
