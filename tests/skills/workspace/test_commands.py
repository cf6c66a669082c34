import os
import signal
import socket
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from groundwire.foundation.secrets import PLACEHOLDER, mask
from groundwire.skills.workspace.commands import MAX_OUTPUT_BYTES, CommandRunner
from groundwire.skills.workspace.settings import SandboxSettings
from tests.skills.workspace.support import Sleeper, either_way, eventually, runner_for

KEY = "q7Rw2LmZ9xTb4Vn8"


@either_way
def test_both_streams_and_the_exit_code_come_back_and_stdin_is_closed(tmp_path, sandbox):
    result = runner_for(tmp_path, sandbox).run("cat; echo out; echo err >&2; yes | head -1; exit 7", seconds=30)
    assert (result.exit_code, result.output, result.timed_out) == (7, "out\nerr\ny\n", False)


@either_way
def test_a_deadline_ends_the_command_and_keeps_its_output(tmp_path, sandbox):
    sleeper = Sleeper()
    result = runner_for(tmp_path, sandbox).run(f"echo begun; {sleeper}", seconds=1.5)
    assert (result.exit_code, result.output, result.timed_out) == (None, "begun\n", True)
    assert sleeper.count == 0


@either_way
def test_background_children_neither_hang_the_command_nor_outlive_it(tmp_path, sandbox):
    sleeper = Sleeper()
    command = f"{sleeper} & (setsid {sleeper} &); (trap '' TERM; exec {sleeper}) & sleep 0.1; echo started"
    result = runner_for(tmp_path, sandbox).run(command, seconds=60)
    assert (result.exit_code, result.output) == (0, "started\n")
    assert eventually(lambda: sleeper.count == 0, 2)


@pytest.mark.slow
@either_way
def test_no_child_outlives_a_killed_groundwire(tmp_path, sandbox):
    runner_for(tmp_path, sandbox)
    sleeper = Sleeper()
    program = f"""
import pathlib, threading
from groundwire.skills.workspace.commands import CommandRunner, SandboxSettings
runner = CommandRunner(pathlib.Path.cwd(), SandboxSettings(enabled={sandbox}), str)
threading.Thread(target=lambda: runner.run("(setsid {sleeper} &); {sleeper}", seconds=90)).start()
"""
    env = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen([sys.executable, "-c", program], cwd=tmp_path, env=env) as groundwire:
        started = eventually(lambda: sleeper.count == 2)
        groundwire.send_signal(signal.SIGKILL)
    assert started
    assert eventually(lambda: sleeper.count == 0)


@pytest.mark.slow
@either_way
def test_a_server_outlives_the_thread_that_started_it_but_not_its_block(tmp_path, sandbox, monkeypatch):
    monkeypatch.setenv("LOAN_TOKEN", KEY)
    sleeper, log, started = Sleeper(), tmp_path / "server.log", []
    block = runner_for(tmp_path, sandbox).start(f"echo ready {KEY}; {sleeper}", log=log)

    def enter():
        started.append(block.__enter__())
        eventually(log.read_text)

    thread = threading.Thread(target=enter)
    thread.start()
    thread.join()
    assert eventually(lambda: sleeper.count == 1) and started[0].exit_code is None
    assert log.read_text() == f"ready {PLACEHOLDER}\n"
    block.__exit__(None, None, None)
    assert eventually(lambda: sleeper.count == 0, 2)


def test_a_script_that_signals_its_own_group_still_reports(tmp_path):
    result = runner_for(tmp_path, False).run("trap '' TERM; kill 0; echo alive; exit 4", seconds=30)
    assert (result.exit_code, result.output) == (4, "alive\n")


def test_commands_get_no_secret_variables_unless_listed(tmp_path, monkeypatch):
    for name in ("OPENAI_API_KEY", "PGPASSWORD", "LISTED_TOKEN", "TOKENIZERS_PARALLELISM"):
        monkeypatch.setenv(name, "x")
    monkeypatch.setenv("DATABASE_URL", f"postgres://app:{KEY}@db/loans")
    runner = CommandRunner(tmp_path, SandboxSettings(env=("LISTED_TOKEN",)), mask)
    names = set(runner.run("env | cut -d= -f1", seconds=30, env={"GIVEN_TOKEN": "y"}).output.split())
    assert names >= {"LISTED_TOKEN", "TOKENIZERS_PARALLELISM", "GIVEN_TOKEN", "PATH"}
    assert names.isdisjoint({"OPENAI_API_KEY", "PGPASSWORD", "DATABASE_URL"})
    assert "[sandbox] env" in runner.run("set -u; echo $PGPASSWORD", seconds=30).output


def test_a_secret_from_a_fixture_env_file_is_masked_in_output(repo):
    repo.write({"tests/fixtures/.env": "MAIL_TOKEN=plain-made-up-value\n"})
    result = runner_for(repo.root, False).run("cut -d= -f2 tests/fixtures/.env", seconds=30)
    assert result.output == f"{PLACEHOLDER}\n"


def test_a_flood_of_output_keeps_its_start_and_end(tmp_path):
    runner = CommandRunner(tmp_path, SandboxSettings(enabled=False), str)
    output = runner.run("echo first; yes 0123456789 | head -c 11000000; echo last", seconds=60).output
    assert output.startswith("first\n") and output.endswith("last\n") and "bytes of output were dropped" in output
    assert len(output) < MAX_OUTPUT_BYTES + 100


def test_a_command_that_cannot_start_is_a_result(tmp_path):
    result = runner_for(tmp_path, False).run("true", seconds=5, cwd=tmp_path / "gone")
    assert result.exit_code == 126 and "gone" in result.output


class TestFallback:
    def run_with_path(self, root, monkeypatch, **settings):
        monkeypatch.setenv("PATH", str(root))
        runner = CommandRunner(root, SandboxSettings(**settings), mask)
        assert not runner.sandboxed and runner.run("echo ran", seconds=30).output == "ran\n"
        return runner.isolation

    def test_without_bubblewrap_commands_run_and_say_so(self, tmp_path, monkeypatch):
        assert self.run_with_path(tmp_path, monkeypatch) == "no sandbox: bubblewrap is not installed"

    def test_a_bubblewrap_that_cannot_start_gives_its_reason(self, tmp_path, monkeypatch):
        (tmp_path / "bwrap").write_text("#!/bin/sh\necho 'bwrap: no user namespaces' >&2\nexit 1\n")
        (tmp_path / "bwrap").chmod(0o755)
        isolation = self.run_with_path(tmp_path, monkeypatch, network=False)
        assert "no user namespaces" in isolation and "the network is not cut off" in isolation


class TestSandbox:
    @pytest.fixture
    def home(self):
        return Path(os.environ["HOME"])

    def test_only_the_project_caches_and_its_own_temporary_folder_are_written(self, repo, home):
        runner = runner_for(repo.root, True)
        command = "touch mine ../beside ~/.cache/wheel ~/.profile .git/x; echo kept > /tmp/scratch"
        result = runner.run(command, seconds=30)
        assert (repo.root / "mine").exists() and (home / ".cache/wheel").exists()
        assert not any(path.exists() for path in (repo.root.parent / "beside", home / ".profile", repo.root / ".git/x"))
        assert "[sandbox] writable" in result.output
        assert runner.run("cat /tmp/scratch && mktemp >/dev/null", seconds=30).output == "kept\n"

    def test_credentials_are_masked_until_the_settings_open_them(self, repo, home):
        (home / ".aws").mkdir()
        (home / ".aws/config").write_text("region")
        (home / ".netrc").write_text("machine")
        (home / ".npmrc").write_text("fund=false")
        denied = runner_for(repo.root, True).run("cat ~/.netrc ~/.npmrc ~/.aws/config", seconds=30).output
        assert "region" not in denied and "machine" not in denied
        assert "fund=false" in denied and "[sandbox] writable" in denied
        assert runner_for(repo.root, True, writable=("~/.aws",)).run("cat ~/.aws/*", seconds=30).output == "region"

    def test_a_toolchain_in_the_temporary_folder_runs(self, repo, tmp_path, monkeypatch):
        for name, text in {
            "real/bin/lint": '#!/bin/sh\ncat "$(dirname "$(realpath "$0")")/../rules"',
            "real/rules": "ok",
        }.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
            (tmp_path / name).chmod(0o755)
        runner = runner_for(repo.root, True)
        assert runner.run(f"{tmp_path}/real/bin/lint", seconds=30).output == "ok"
        (tmp_path / "links").mkdir()
        (tmp_path / "links/lint").symlink_to(tmp_path / "real/bin/lint")
        monkeypatch.setenv("PATH", f"{tmp_path}/links:{os.environ['PATH']}")
        assert runner.run("lint", seconds=30).output == "ok"

    def test_a_missing_home_is_replaced(self, repo, monkeypatch):
        monkeypatch.setenv("HOME", "/no/such/home")
        assert runner_for(repo.root, True).run("mkdir -p ~/.cache/x", seconds=30).exit_code == 0

    def test_git_can_look_but_not_commit_in_a_linked_worktree(self, library, tmp_path):
        library.git("worktree", "add", "--quiet", "-b", "track", str(tmp_path / "track"))
        result = runner_for(tmp_path / "track", True).run(
            "git log --format=%s; git commit --allow-empty -m x", seconds=30
        )
        assert result.output.startswith("Set up\n") and result.exit_code
        assert library.git("rev-parse", "track") == library.head

    def test_a_copy_can_stand_in_for_the_project(self, library, tmp_path):
        (tmp_path / "copy/specs").mkdir(parents=True)
        (tmp_path / "copy/specs/RULES.md").write_text("copied\n")
        options = {"mounts": [(tmp_path / "copy", library.root)], "read_only": [library.root / "specs"]}
        result = runner_for(library.root, True).run("cat specs/*; touch made specs/x", seconds=30, **options)
        assert result.output.startswith("copied\n") and not (tmp_path / "copy/specs/x").exists()
        assert (tmp_path / "copy/made").exists() and not (library.root / "made").exists()

    def test_the_network_is_on_unless_turned_off(self, tmp_path):
        with socket.create_server(("127.0.0.1", 0)) as server:
            command = f"echo > /dev/tcp/localhost/{server.getsockname()[1]}"
            assert runner_for(tmp_path, True).run(command, seconds=30).exit_code == 0
            denied = runner_for(tmp_path, True, network=False).run(command, seconds=30)
        assert denied.exit_code and "[sandbox] network" in denied.output
