"""The track and the client against servers that keep the hosted services' rules.

They stand in for Anthropic, for OpenAI and Azure through the Responses API, and for DeepSeek, Gemini and Claude at
OpenRouter.
"""

import json

import msgspec
import pytest

from groundwire.orchestrator.models.messages import Message, ToolCall
from groundwire.orchestrator.models.model import ProviderFailure
from groundwire.orchestrator.project import Project
from groundwire.orchestrator.track.graph import run_track
from groundwire.orchestrator.track.job import Job
from groundwire.testing import Step, call
from tests.orchestrator.models.wire import READ, answered, ask, model
from tests.support import services
from tests.support.model_server import ModelServer, fail
from tests.support.parking import ADD_CAP, CAPPED, PARKING

SERVED = {
    "Anthropic": (services.Anthropic, "anthropic:claude-opus-5-5", ""),
    "OpenAI": (services.OpenAI, "openai:gpt-6.1-sol", "/v1"),
    "Azure": (services.OpenAI, "azure_openai:our-deployment", ""),
    "DeepSeek": (services.DeepSeek, "openai:deepseek-v4-flash", "/v1"),
    "Gemini": (services.Gemini, "openai:gemini-3-pro", "/v1"),
    "OpenRouter": (services.OpenRouter, "openai:anthropic/claude-opus-5.5", "/v1"),
}
LOOK = call("read_file", path="a.py")
TOKEN = "ghp_" + "Zx81Qm" * 6


@pytest.fixture(params=SERVED)
def hosted(request, monkeypatch):
    service, name, path = SERVED[request.param]
    for variable, value in {"AZURE_OPENAI_API_KEY": "made-up", "OPENAI_API_VERSION": "2026-01-01"}.items():
        monkeypatch.setenv(variable, value)
    with ModelServer(service=service()) as server:
        server.name, server.model, server.base_url = name, name.partition(":")[2], server.url.removesuffix("/v1") + path
        server.client = lambda: model(name, base_url=server.base_url)
        server.play(server.model, [LOOK] * 9)
        yield server


def refusals(server):
    """All but the one by which an unknown deployment's API is found."""
    return [said for said in server.refused if "/v1/responses" not in said or "azure" not in server.name]


def talk(client, turns, history=()):
    history = list(history)
    for _ in range(turns):
        history += answered(ask(client, *history))
    return history


def stored(history):
    return msgspec.json.decode(msgspec.json.encode(history), type=list[Message])


def signed_replies(request):
    text = json.dumps(request.body)
    return sum(text.count(f'"{key}":') for key in ("signature", "encrypted_content", "reasoning_content")) + (
        text.count('"thought_signature":') - text.count("skip_thought")
    )


@pytest.mark.slow
def test_the_track_passes_through_a_compaction_a_stop_and_a_resume(hosted, repo, monkeypatch):
    monkeypatch.setenv("GROUNDWIRE_TRUST", "1")
    pages = {
        f"notes/{n}.txt": "".join(f"Row {row} of list {n} is a parked car.\n" for row in range(250)) for n in range(7)
    }
    work = f'work = {{ name = "{hosted.name}", base_url = "{hosted.base_url}" }}\n'
    with ModelServer() as others:
        repo.commit(PARKING | pages | {"groundwire.toml": others.settings() + work + PARKING["groundwire.toml"]})
        hosted.service.window = 14_000
        # The token is masked on disk, so the resumed history is not the one that was signed.
        leak = Step(text=f"A note holds {TOKEN}.", calls=call("read_file", path="parking/fees.py").calls)
        reads = [call("read_file", path=path) for path in pages]
        hosted.play(hosted.model, [*reads, leak, ADD_CAP[0], fail(401), *ADD_CAP])
        events = []
        first = run_track(Project.find(repo.root), Job(), listeners=[events.append])
        second = run_track(Project.find(repo.root), Job())
    assert (first.outcome, second.outcome) == ("blocked", "green"), (first.reason, second.reason)
    assert (repo.root / "parking/fees.py").read_text() == CAPPED
    assert "Compacted" in {type(event).__name__ for event in events}
    assert TOKEN not in json.dumps(hosted.requests[-1].body) and signed_replies(hosted.requests[-1])
    (overflow,) = refusals(hosted)
    assert overflow.startswith(hosted.service.too_long.partition("{")[0])


def test_all_that_was_signed_goes_back_from_a_stored_history(hosted):
    ask(hosted.client(), *stored(talk(hosted.client(), 3)))
    assert (refusals(hosted), signed_replies(hosted.requests[-1])) == ([], 3)


@pytest.mark.slow
@pytest.mark.parametrize("change", ["a result", "the tools"])
def test_only_claude_loses_the_thinking_behind_a_change(hosted, change):
    client = hosted.client()
    history = talk(client, 3)
    if change == "a result":
        history[3] = msgspec.structs.replace(history[3], text="Cut to fit.")
        ask(client, *history)
    else:
        ask(client, *history, tools=[READ | {"description": "Read."}])
    left = {"a result": 2, "the tools": 0}[change] if "claude" in hosted.name else 3
    assert (refusals(hosted), signed_replies(hosted.requests[-1])) == ([], left)


@pytest.mark.slow
@pytest.mark.parametrize("hosted", [name for name in SERVED if name != "DeepSeek"], indirect=True)
def test_a_refused_signature_costs_one_request_even_across_a_stop(hosted):
    history = talk(hosted.client(), 2)
    hosted.service.account = "second"
    talk(hosted.client(), 2, stored(talk(hosted.client(), 1, history)))
    assert (len(refusals(hosted)), signed_replies(hosted.requests[-1])) == (1, 2)


def test_a_call_without_its_result_is_refused_by_every_service(hosted):
    client = hosted.client()
    with pytest.raises(ProviderFailure, match=r"rejected the request.*(tool message|tool_result|No tool output)"):
        ask(client, ask(client).message, Message("user", "Go on."))


@pytest.mark.parametrize("hosted", ["DeepSeek", "Gemini"], indirect=True)
def test_a_model_that_wants_its_reasoning_back_can_take_over_from_another(hosted):
    earlier = Message("assistant", calls=(ToolCall("a", "read_file"),))
    talk(hosted.client(), 2, [earlier, Message("tool", "contents", call_id="a")])
    assert len(hosted.refused) == 1


@pytest.mark.parametrize("hosted", ["Gemini"], indirect=True)
def test_thinking_that_is_only_in_the_total_is_charged(hosted):
    assert ask(hosted.client()).usage.output_tokens == 510


@pytest.mark.parametrize("hosted", ["OpenRouter"], indirect=True)
def test_claude_behind_a_gateway_is_asked_to_cache(hosted):
    talk(hosted.client(), 4)
    marked = ["cache_control" in json.dumps(turn) for turn in hosted.requests[-1].body["messages"]]
    assert marked == [True, False, False, False, False, True, False, True]
