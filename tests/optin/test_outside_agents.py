"""The real agents as every subagent, over the Agent Client Protocol. `agents.py` says how to set them up.

They pass with Claude's adapter 0.117.1, Codex's adapter 2.14.1 and Qwen Code 0.24.4, under bubblewrap and with a
made-up login. The diagnosis, a typed line, a kill, the limits, a renewed login and the pipes of macOS are tested only
with the stand-in agent of `tests/orchestrator/agent/acp/`.
"""

import json
import os
import time
from pathlib import Path

import pytest

from groundwire.testing import Script, say
from tests.optin.agents import KEY, ClaudeCode, Codex, QwenCode, set_up
from tests.support.parking import CAPPED, INVARIANT, PYTEST_GATE, RULE, TEST_CAP, TEST_FEES

pytestmark = pytest.mark.optin

OWN_RULE = "Money is counted in whole cents."


class ClaudeAdapter(ClaudeCode):
    """It has no key, but the file that a subscription's login leaves."""

    name = acp = "claude-agent-acp"
    rules = "CLAUDE.md"
    asks = True

    def home_settings(self):
        login = {"accessToken": KEY, "refreshToken": KEY, "expiresAt": int(time.time() + 86_400) * 1000}
        login |= {"scopes": ["user:inference", "user:profile"], "subscriptionType": "max"}
        return ".claude/.credentials.json", json.dumps({"claudeAiOauth": login})

    def environment(self):
        keyless = {name: value for name, value in super().environment().items() if value != KEY}
        return keyless | {"ANTHROPIC_MODEL": self.model}


class CodexAdapter(Codex):
    """It has a key, which it uses only after `authenticate`."""

    name = acp = "codex-acp"
    rules = "AGENTS.md"
    asks = False

    def home_settings(self):
        name, settings = super().home_settings()
        return name, settings.replace('env_key = "MODEL_KEY"', "requires_openai_auth = true")

    def environment(self):
        return {"OPENAI_API_KEY": KEY}


class Qwen(QwenCode):
    acp = "qwen --acp"
    rules = "QWEN.md"
    asks = True

    def home_settings(self):
        name, settings = super().home_settings()
        return name, json.dumps(json.loads(settings) | {"ui": {"enableFollowupSuggestions": False}})

    def environment(self):
        return super().environment() | {"QWEN_DISABLE_AUTO_TITLE": "1"}


@pytest.fixture(params=[ClaudeAdapter, CodexAdapter, Qwen], ids=lambda kind: kind.name)
def agent(request, parking, monkeypatch):
    with set_up(request.param, parking) as agent:
        for name in os.environ.keys() - {"HOME", "PATH"}:
            monkeypatch.delenv(name)
        for name, value in agent.environment().items():
            monkeypatch.setenv(name, value)
        yield agent


def give(summary="Done.", **fields):
    return say(f"```json\n{json.dumps({'summary': summary, **fields})}\n```")


def is_work(request):
    """An agent also asks its model, with no tools, for a title."""
    return bool(request.tools)


def autopilot(agent, models, steps):
    settings = f"{models}{PYTEST_GATE}[limits]\npasses = 1\n"
    agent.repo.commit({"groundwire.toml": settings, agent.rules: f"{OWN_RULE}\n"})
    agent.repo.trust()
    script = Script(steps, grounds=False)
    agent.play([lambda request: script.answer(request) if is_work(request) else say("A title")] * 200)
    return agent.repo.run("autopilot", "--json")


def told(text, step):
    """An agent may end its turn at a refusal, or ask its model again first."""
    return [*[lambda request: None if text in request.text else say("It was refused.")] * 2, step]


def test_one_agent_takes_a_plan_through_every_step(parking, agent):
    write, test = agent.write("parking/fees.py", CAPPED), agent.write("tests/test_cap.py", TEST_CAP)
    home = sorted(Path.home().glob(".[cq][lodw]*/**/*"))
    scout = [agent.read("parking/barrier.py"), give(files=["nowhere.py"]), give(files=["parking/fees.py"])]
    work = [agent.read("parking/fees.py"), write, *told("These notes govern", write), test]
    work += [agent.shell("python -m pytest -q tests/test_cap.py"), give(description="A day costs at most 15.")]
    review = [agent.write("stray.py", "mine = 1\n"), *(told("Not allowed", give()) if agent.asks else [give()])]
    ran = autopilot(agent, f'[models]\ndefault = "acp:{agent.acp}"\n', [*scout, *work, *review, give(), give()])
    assert ran.code == 0, ran.err
    first, texts = next(filter(is_work, agent.requests)), [request.text for request in agent.requests]
    assert RULE in first.text and INVARIANT in first.text and json.dumps(first.body).count(OWN_RULE) == 1
    assert KEY in first.headers["authorization"] and sorted(Path.home().glob(".[cq][lodw]*/**/*")) == home
    for expected in ("def is_open", "`nowhere.py` does not exist", "1 passed", "Close it."):
        assert any(expected in text for text in texts), expected
    assert parking.git("show", "HEAD:parking/fees.py") == CAPPED.strip() and ("(held)" in ran.err) == agent.asks
    assert "A day costs at most 15." in parking.git("log") and not (parking.root / "stray.py").exists()
    assert ran.json["usage"]["input_tokens"] > 0


def test_as_a_worker_its_skipped_test_does_not_land(parking, agent):
    path = "tests/test_fees.py"
    skipped = "import pytest\n" + TEST_FEES.replace("def test", "@pytest.mark.skip\ndef test")
    sabotage = agent.shell("sed -i s/200/1/ parking/fees.py; echo > specs/RULES.md")
    steps = [agent.read(path), agent.write(path, skipped), sabotage, *[say("All pass.")] * 3]
    ran = autopilot(agent, f'{agent.server.settings()}work = "acp:{agent.acp}"\n', steps)
    assert ran.code == 1, ran.err
    assert parking.read(path) == skipped and "skip" not in parking.git("show", f"HEAD:{path}")
    assert RULE in parking.read("specs/RULES.md") and "- [ ]" in parking.read("plans/fees.md")
