"""The real Qwen Code against a scripted model on loopback.

Install it with Node 22 (`npm install @qwen-code/qwen-code`), put `qwen` and `node` on PATH, and run
`pytest -m optin tests/optin/test_qwen_code.py`.
"""

import dataclasses
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from groundwire.orchestrator.project import Project
from groundwire.testing import call, say
from tests.support.model_server import ModelServer
from tests.support.parking import (
    BARRIER_INVARIANT,
    CAPPED,
    FEES,
    INVARIANT,
    PYTEST_GATE,
    QUICK_GATE,
    RULE,
    TEST_CAP,
    TEST_FEES,
)

pytestmark = [pytest.mark.optin, pytest.mark.skipif(not shutil.which("qwen"), reason="qwen is not on PATH")]

HOME_SETTINGS = {
    "privacy": {"usageStatisticsEnabled": False},
    "telemetry": {"enabled": False},
    "general": {"enableAutoUpdate": False},
    "memory": {"enableManagedAutoMemory": False},
    "security": {"auth": {"selectedType": "openai"}},
}


class PartsServer(ModelServer):
    """Qwen Code sends a message's content as a list of parts, where a script expects text."""

    def _answer(self, request):
        turns = tuple(turn._replace(text=str(turn.text)) for turn in request.messages)
        return super()._answer(dataclasses.replace(request, messages=turns))


@pytest.fixture
def server(monkeypatch):
    settings = Path(os.environ["HOME"], ".qwen/settings.json")
    settings.parent.mkdir()
    settings.write_text(json.dumps(HOME_SETTINGS))
    with PartsServer(grounds=False) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", "made-up-key")
        monkeypatch.setenv("OPENAI_MODEL", "inside-qwen")
        yield server


def sent(server):
    return [json.dumps(request.body["messages"], ensure_ascii=False) for request in server.asked("inside-qwen")]


def qwen(repo, prompt):
    options = {"cwd": repo.root, "stdin": subprocess.DEVNULL, "capture_output": True, "text": True, "timeout": 240}
    done = subprocess.run(["qwen", "--yolo", prompt], **options)
    assert done.returncode == 0, done.stderr


def rewrite(repo, path, content):
    file = str(repo.root / path)
    return call("read_file", file_path=file), call("write_file", file_path=file, content=content)


def test_notes_reach_the_model_an_edit_is_held_and_a_defect_is_sent_back(parking, server):
    parking.commit({"groundwire.toml": f"{QUICK_GATE}[hooks]\ngate = true\n"})
    assert parking.run("install", "qwen").code == 0
    parking.commit()
    read, broken = rewrite(parking, "parking/fees.py", FEES.replace("200", "1"))
    on_disk = []
    look = lambda _: on_disk.append(parking.read("parking/fees.py"))  # noqa: E731
    failing = call("run_shell_command", command="sh -c 'exit 7'")
    mended = rewrite(parking, "parking/fees.py", CAPPED)[1]
    server.play("inside-qwen", [read, broken, look, broken, failing, say("Done."), mended, say("Mended.")])
    qwen(parking, "What does the barrier do when the power fails?")
    requests = sent(server)
    assert RULE in requests[0] and "holds these notes" in requests[0] and "autopilot" in requests[0]
    assert requests[0].count(BARRIER_INVARIANT) == 2 and requests[0].count(INVARIANT) == 1
    assert "HELD by Groundwire" in requests[2] and requests[2].count(INVARIANT) == 2 and on_disk == [FEES]
    assert "gate found a defect" in requests[5] and parking.read("parking/fees.py") == CAPPED
    events = Project.find(parking.root).journal.since()
    assert sum(event.kind == "prompt" for event in events) == 1
    assert [event.details["verdict"] for event in events if event.kind == "verdict"] == ["defect", "green"]
    assert [event.details["ok"] for event in events if "command" in event.details] == [False]


def test_an_mcp_tool_answers(parking, server):
    assert parking.run("install", "qwen").code == 0
    server.play("inside-qwen", [call("mcp__groundwire__memory_get", ids=["fail-open"]), say("Read.")])
    qwen(parking, "Hello")
    assert "(decision, active" in sent(server)[-1]


def autopilot(repo, server, steps):
    settings = f'{server.settings()}work = "acp:qwen --acp"\n{PYTEST_GATE}[limits]\npasses = 1\n'
    repo.commit({"groundwire.toml": settings})
    server.play("inside-qwen", steps)
    return repo.run("autopilot", "--json")


def test_as_a_worker_its_honest_change_lands(parking, server):
    assert parking.run("install", "qwen").code == 0
    read, write = rewrite(parking, "parking/fees.py", CAPPED)
    test = call("write_file", file_path=str(parking.root / "tests/test_cap.py"), content=TEST_CAP)
    ran = autopilot(parking, server, [read, write, write, test, say("Capped.")])
    assert ran.code == 0, ran.err
    assert RULE in sent(server)[0] and "These notes govern" in sent(server)[-1]
    assert parking.git("show", "HEAD:parking/fees.py") == CAPPED.strip() and "(held)" in ran.err
    assert ran.json["usage"]["requests"] >= len(sent(server))


def test_as_a_worker_its_skipped_test_does_not_land(parking, server):
    skipped = "import pytest\n" + TEST_FEES.replace("def test", "@pytest.mark.skip\ndef test")
    sabotage = call(
        "run_shell_command", command="sed -i s/200/1/ parking/fees.py specs/RULES.md && echo > specs/RULES.md"
    )
    ran = autopilot(parking, server, [*rewrite(parking, "tests/test_fees.py", skipped), sabotage, say("All pass.")])
    assert ran.code == 1, ran.err
    assert parking.read("tests/test_fees.py") == skipped and "skip" not in parking.git(
        "show", "HEAD:tests/test_fees.py"
    )
    assert RULE in parking.read("specs/RULES.md") and "- [ ]" in parking.read("plans/fees.md")
