"""The real agents, each set up for a scripted model, with the calls of its own tools.

Install them with Node 22, and put them and `node` on PATH. A test is skipped where its agent is missing.

    npm install @anthropic-ai/claude-code @openai/codex @qwen-code/qwen-code
    npm install @agentclientprotocol/claude-agent-acp @agentclientprotocol/codex-acp

They run only where loopback is the whole network. Codex sets up no helper programs in a home folder under /tmp, so
give pytest another place:

    unshare -rn sh -c 'ip link set lo up && .venv/bin/pytest -m optin --basetemp /var/tmp/agents tests/optin'

They pass with these versions. CI does not run them.

- Claude Code 2.1.358, with `--print`. Its terminal interface was never tried.
- Codex 0.177.3, with `exec`. Its terminal interface was tried once.
- Qwen Code 0.24.4, with `--yolo`. Its terminal interface, subagents and compaction were never tried.
"""

import json
import os
import shutil
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from groundwire.orchestrator.project import Project
from groundwire.testing import call
from tests.support.model_server import ModelServer
from tests.support.parking import INVARIANT, QUICK_GATE

KEY = "made-up-key"
HELD_FOR = INVARIANT.removesuffix(".")  # Codex drops the full stop that ends a denial.


@contextmanager
def set_up(kind, repo):
    if not shutil.which(kind.name):
        pytest.skip(f"{kind.name} is not on PATH")
    if len(socket.if_nameindex()) > 1:
        pytest.skip("needs a network with only loopback; see tests/optin/agents.py")
    with ModelServer(grounds=False) as server:
        yield kind(repo, server)


class Agent:
    """One host in one project. It writes its settings into the test's fresh home folder."""

    model = "inside"

    def __init__(self, repo, server):
        self.repo, self.server = repo, server
        name, content = self.home_settings()
        settings = Path.home() / name
        settings.parent.mkdir()
        settings.write_text(content)

    @property
    def requests(self):
        return self.server.asked(self.model)

    def install(self, files=None):
        self.repo.write({"groundwire.toml": QUICK_GATE} | (files or {}))
        assert self.repo.run("install", self.name).code == 0
        self.repo.commit()

    def journal(self, kind):
        return [event for event in Project.find(self.repo.root).journal.since() if event.kind == kind]

    def play(self, steps):
        self.server.play(self.model, steps)

    def run(self, prompt, steps=(), *, options=()):
        self.play(steps)
        done = subprocess.run(
            self.command(prompt, options),
            cwd=self.repo.root,
            env={name: os.environ[name] for name in ("HOME", "PATH")} | self.environment(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=240,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done


class ClaudeCode(Agent):
    name = "claude"
    model = "claude-sonnet-4-6"

    def home_settings(self):
        allowed = {"defaultMode": "acceptEdits", "allow": ["Bash", "mcp__groundwire"]}
        return ".claude/settings.json", json.dumps({"permissions": allowed, "enabledMcpjsonServers": ["groundwire"]})

    def environment(self):
        off = ("DISABLE_TELEMETRY", "DISABLE_ERROR_REPORTING", "DISABLE_AUTOUPDATER")
        quiet = dict.fromkeys([*off, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"], "1")
        return quiet | {"ANTHROPIC_BASE_URL": self.server.url.removesuffix("/v1"), "ANTHROPIC_API_KEY": KEY}

    def command(self, prompt, options):
        return ["claude", "--print", prompt, "--model", self.model, *options]

    def read(self, path):
        return call("Read", file_path=str(self.repo.root / path))

    def write(self, path, content):
        return call("Write", file_path=str(self.repo.root / path), content=content)

    def shell(self, command):
        return call("Bash", command=command)

    def mcp(self, tool, **arguments):
        """The search loads the tool, and waits for a server that is still starting."""
        name = f"mcp__groundwire__{tool}"
        return call("ToolSearch", query=f"select:{name}"), call(name, **arguments)


class Codex(Agent):
    """Its current models call every tool from a script."""

    name = "codex"
    model = "gpt-6.3-astra"

    def home_settings(self):
        return ".codex/config.toml", (
            f'model = "{self.model}"\nmodel_provider = "scripted"\nsandbox_mode = "workspace-write"\n'
            "check_for_update_on_startup = false\nanalytics.enabled = false\nfeedback.enabled = false\n"
            'otel.metrics_exporter = "none"\nfeatures.plugins = false\n'
            f'[model_providers.scripted]\nname = "Scripted"\nbase_url = "{self.server.url}"\nenv_key = "MODEL_KEY"\n'
            f'[projects.{json.dumps(str(self.repo.root))}]\ntrust_level = "trusted"\n'
        )

    def environment(self):
        return {"MODEL_KEY": KEY}

    def command(self, prompt, options):
        # The documented stand-in for a person's approval under /hooks.
        return ["codex", "exec", "--dangerously-bypass-hook-trust", *options, prompt]

    def read(self, path):
        return self.shell(f"cat {path}")

    def write(self, path, content):
        lines = "".join(f"+{line}\n" for line in content.splitlines())
        return self._use("apply_patch", f"*** Begin Patch\n*** Add File: {path}\n{lines}*** End Patch\n")

    def shell(self, command):
        return self._use("exec_command", {"cmd": command})

    def mcp(self, tool, **arguments):
        """Codex does not wait for a server that is still starting, so the script does."""

        def wait(request):
            return None if "mcp__groundwire" in request.text else self.shell("sleep 1")

        return *[wait] * 30, self._use(f"mcp__groundwire__{tool}", arguments)

    def _use(self, tool, argument):
        return call("exec", input=f"text(await tools.{tool}({json.dumps(argument)}))")


class QwenCode(Agent):
    name = "qwen"

    def home_settings(self):
        settings = {
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
            "general": {"enableAutoUpdate": False},
            "memory": {"enableManagedAutoMemory": False},
            "security": {"auth": {"selectedType": "openai"}},
        }
        return ".qwen/settings.json", json.dumps(settings)

    def environment(self):
        return {"OPENAI_BASE_URL": self.server.url, "OPENAI_API_KEY": KEY, "OPENAI_MODEL": self.model}

    def command(self, prompt, options):
        return ["qwen", "--yolo", *options, prompt]

    def read(self, path):
        return call("read_file", file_path=str(self.repo.root / path))

    def write(self, path, content):
        return call("write_file", file_path=str(self.repo.root / path), content=content)

    def shell(self, command):
        return call("run_shell_command", command=command)

    def mcp(self, tool, **arguments):
        return (call(f"mcp__groundwire__{tool}", **arguments),)
