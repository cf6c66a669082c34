"""A model's API, headers, extra fields, key command and prices, and the trial of it.

The key command is a shell script. No cloud's sign-in program has been tried.
"""

import httpx
import pytest

from groundwire.base.errors import UsageError
from groundwire.base.secrets import mask
from groundwire.orchestrator.models.model import ProviderFailure
from groundwire.orchestrator.models.models import Models
from groundwire.orchestrator.models.trial import try_model
from groundwire.settings.models import ModelSettings
from groundwire.settings.pins import scripts_of
from groundwire.settings.rights import Right
from groundwire.testing import ScriptedModel, call, say
from tests.orchestrator.models.wire import ask, claude, completion, error, model, response, sent, text_block
from tests.support.parking import Cast, run

LOCAL = "http://127.0.0.1:8080/v1"
DONE = {"content": "Done."}


@pytest.fixture(autouse=True)
def no_keys_held(monkeypatch):
    monkeypatch.setattr("groundwire.base.secrets._held", set())
    monkeypatch.setattr("groundwire.orchestrator.models.key_command._keys", {})


@pytest.fixture
def responses(http):
    return http.post(path="/v1/responses").mock(side_effect=lambda _: response("a", "{}"))


@pytest.fixture
def any_api(openai, responses, anthropic):
    openai.side_effect, anthropic.side_effect = lambda _: completion(DONE), lambda _: claude(text_block("Done."))


def paths(http):
    return [each.request.url.path.rpartition("/")[2] for each in http.calls]


@pytest.mark.parametrize(
    ("name", "settings", "path"),
    [
        ("gpt-5.6-luna", {}, "responses"),
        ("gpt-daybreak-red-latest", {}, "responses"),
        ("gpt-6-sol", {"base_url": LOCAL}, "responses"),
        ("gpt-5.4", {"base_url": LOCAL, "reasoning": "high"}, "responses"),
        ("gpt-5.4", {"base_url": LOCAL}, "completions"),
        ("gpt-6-sol", {"api": "chat_completions"}, "completions"),
        ("ours", {"base_url": LOCAL, "api": "responses"}, "responses"),
    ],
)
def test_the_first_api_is_the_one_that_the_model_needs(http, any_api, name, settings, path):
    ask(model(f"openai:{name}", **settings))
    assert paths(http) == [path]


def test_a_server_that_asks_for_the_other_api_gets_it_from_then_on(http, openai, responses):
    openai.return_value = error(404, "This model is only supported in v1/responses.")
    client = model("openai:ours", base_url=LOCAL)
    ask(client), ask(client)
    assert paths(http) == ["completions", "responses", "responses"]
    with pytest.raises(ProviderFailure, match="only supported"):
        ask(model("openai:ours", base_url=LOCAL, api="chat_completions"))


def test_a_gateway_without_the_responses_api_gets_chat_completions_and_no_loop(http, openai, responses):
    responses.side_effect = lambda _: error(404)
    openai.side_effect = [completion(DONE), error(400, "Use /v1/responses.")]
    ask(model("openai:gpt-6-sol", base_url=LOCAL))
    with pytest.raises(ProviderFailure, match="Use /v1/responses"):
        ask(model("openai:gpt-6-sol", base_url=LOCAL))
    assert paths(http) == ["responses", "completions"] * 2


@pytest.mark.slow
@pytest.mark.parametrize("name", ["openai:m", "openai:gpt-6-sol", "anthropic:m"])
def test_headers_and_fields_are_sent_and_the_account_is_not(http, any_api, monkeypatch, name):
    for variable in ("OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(variable, "our-account")
    monkeypatch.setenv("GATE_TOKEN", "made-up-pass")
    headers = {"authorization": "Token ${GATE_TOKEN}", "X-Team": "tolls", "api-key": "written-out-9911"}
    url = LOCAL.removesuffix("/v1") if "anthropic" in name else LOCAL
    ask(model(name, base_url=url, headers=headers, extra_body={"top_k": 5, "stream_options": {"more": 1}}))
    got = http.calls.last.request.headers
    assert (got["authorization"], got["x-team"], sent(http)["top_k"]) == ("Token made-up-pass", "tolls", 5)
    assert "our-account" not in str(got.raw) and mask("tolls written-out-9911") == "tolls [masked-secret]"
    assert len(sent(http)["stream_options"]) == (2 if name == "openai:m" else 1)


@pytest.mark.parametrize("name", ["openai:m", "openai:gpt-6-sol", "anthropic:m"])
@pytest.mark.parametrize("place", ["https://127.0.0.2:8080", "https://127.0.0.1:8081", "http://127.0.0.1:8080"])
def test_a_redirect_takes_nothing_to_another_server(http, name, place):
    http.post().return_value = httpx.Response(307, headers={"location": f"{place}/v1"})
    with pytest.raises(ProviderFailure, match="redirects to another server"):
        ask(model(name, base_url="https://127.0.0.1:8080/v1", headers={"api-key": "written-out-9911"}))
    assert len(http.calls) == 1


def test_a_redirect_within_the_server_is_followed(http, openai):
    openai.return_value = httpx.Response(307, headers={"location": "/v2"})
    http.post(path="/v2").return_value = completion(DONE)
    assert ask(model("openai:m", base_url=LOCAL)).message.text == "Done."


def test_another_model_on_the_same_server_gets_its_key_and_headers():
    server = {"base_url": LOCAL, "key_command": "print-key", "headers": {"X-Team": "tolls"}, "api": "responses"}
    models = Models({"default": ModelSettings(name="openai:a", max_output=9, **server)})
    assert models.switched({"work": "openai:b"}).spec("work") == ModelSettings(name="openai:b", **server)


@pytest.mark.parametrize(
    ("name", "answer", "said"),
    [
        ("openai:typo", error(404, code="model_not_found"), "was not found"),
        ("openai:typo", error(401, code="invalid_api_key"), "Check OPENAI_API_KEY"),
        ("anthropic:typo", error(404), "was not found"),
        ("anthropic:typo", error(401), "Check ANTHROPIC_API_KEY"),
    ],
)
def test_a_wrong_key_or_name_ends_a_run_before_anything_is_paid_for(http, parking, name, answer, said):
    http.get(path="/v1/models/typo").return_value = answer
    result = run(parking, {**Cast(), "prepare": "openai:m", "review": name})
    assert result.outcome == "blocked" and said in result.reason and paths(http) == ["typo"]


@pytest.mark.parametrize("answer", [error(401, "Missing scopes: api.model.read"), error(403), error(500)])
def test_only_a_providers_own_list_is_read_and_it_need_not_answer(http, answer):
    http.get().return_value = answer
    gateway = ModelSettings(name="openai:c", base_url=LOCAL)
    models = Models({"default": "openai:a", "work": "openai:b", "review": "openai:b", "diagnose": gateway})
    models.look_up("prepare", ["work", "diagnose", "review", "finalize"])
    assert paths(http) == ["b"]


def test_a_key_command_runs_once_and_again_when_its_key_has_expired(openai, tmp_path):
    command = f"sh -c 'echo >> {tmp_path}/runs; echo made-up-key-$(grep -c ^ {tmp_path}/runs)'"
    openai.side_effect = [completion(DONE), error(401), completion(DONE), error(401), error(401, "Bad: made-up-key-3")]
    ask(model("openai:a", key_command=command))
    client = model("openai:b", key_command=command)
    ask(client)
    with pytest.raises(ProviderFailure, match=r"Bad: \[key\].*key_command prints"):
        ask(client)
    assert [each.request.headers["authorization"][-1] for each in openai.calls] == list("11223")
    assert "made-up" not in mask("It was made-up-key-1.")


def test_consent_to_a_key_command_covers_the_script_that_it_names(tmp_path):
    (tmp_path / "key.sh").touch()
    right = Right("models.work.key_command", f"sh {tmp_path}/key.sh, sent to openai")
    assert scripts_of(right, tmp_path) == ["key.sh"]


@pytest.mark.parametrize(
    ("name", "settings", "said"),
    [
        ("anthropic:claude-opus-5-5", {"reasoning": 8000}, "takes an effort"),
        ("anthropic:claude-opus-4-7", {"reasoning": 8000}, "takes an effort"),
        ("anthropic:claude-haiku-4-5", {"reasoning": "high"}, "number of thinking tokens"),
        ("anthropic:claude-haiku-4-5", {"max_output": 100_000}, "at most 64,000"),
        ("anthropic:m", {"api": "responses"}, "only one API"),
        ("openai:gpt-6.1-sol", {"reasoning": "minimal"}, "Its efforts are: low"),
        ("acp:agent", {"key_command": "true"}, "Remove its `key_command`"),
        ("openai:gpt-4.1", {"reasoning": "low"}, "does not reason"),
        ("openai:m", {"extra_body": {"tools": []}}, "sets `tools`"),
        ("openai:m", {"headers": {"X A": "b"}}, "not a header"),
        ("openai:m", {"headers": {"X-A": "b\r\nX-C: d"}}, "line break"),
        ("openai:m", {"headers": {"X-A": "${HOME}"}}, "not named like a secret"),
        ("openai:m", {"headers": {"X-A": "${UNSET_TOKEN}"}}, "needs the environment variable UNSET_TOKEN"),
        ("openai:m", {"key_command": "true", "key_variable": "OPENAI_API_KEY"}, "Keep one"),
        ("openai:m", {"key_command": "sh -c 'echo Sign in. >&2; exit 4'"}, "exited with 4: Sign in"),
        ("openai:m", {"key_command": "true"}, "must print the key"),
        ("openai:m", {"key_command": "echo Your key is this"}, "must print the key"),
        ("openai:m", {"key_command": "./no-such-program"}, "cannot start"),
        ("openai:m", {"key_command": "echo 'a"}, "cannot be split"),
    ],
)
def test_a_bad_setting_is_found_with_no_request(http, name, settings, said):
    with pytest.raises(UsageError, match=said):
        Models({"default": ModelSettings(name=name, **settings)}).require(["work"])
    assert not http.calls


def test_a_claude_that_langchain_does_not_know_can_write_a_long_file(http, any_api):
    ask(model("anthropic:claude-opus-9"))
    assert sent(http)["max_tokens"] == 32_000


@pytest.mark.parametrize(
    ("name", "base_url", "known"),
    [
        ("anthropic:claude-haiku-4-5", None, True),
        ("openai:anthropic/claude-haiku-4-5", LOCAL, True),
        ("openai:deepseek-chat", "https://api.deepseek.com/v1", True),
        ("google_genai:gemini-2.5-pro", None, True),
        ("azure_openai:gpt-4.1", None, True),
        ("openai:deepseek-chat", LOCAL, False),
        ("openai:gpt-oss-20b", LOCAL, False),
        ("ollama:mistral", None, False),
        ("openai:ours", None, False),
    ],
)
def test_known_models_have_prices_and_a_local_one_has_none(http, name, base_url, known):
    assert Models({"default": ModelSettings(name=name, base_url=base_url)}).has_prices("work") == known


def test_a_known_model_is_charged_its_list_prices(anthropic):
    usage = {"input_tokens": 10, "cache_read_input_tokens": 900, "cache_creation_input_tokens": 80}
    anthropic.return_value = claude(text_block("Done."), usage=usage)
    assert ask(model("anthropic:claude-haiku-4-5")).usage.cost == pytest.approx((10 + 90 + 100 + 250) / 1e6)


@pytest.mark.parametrize(
    ("chat", "said"),
    [
        (lambda: ScriptedModel([call("confirm", word="ready")], grounds=False), "called the tool"),
        (lambda: ScriptedModel([say("Ready!")], grounds=False), "answered 'Ready!'"),
        (lambda: "openai:m", "refused the key"),
        (lambda: "large", "known provider"),
    ],
)
def test_a_trial_says_whether_a_model_can_call_a_tool(openai, chat, said):
    openai.return_value = error(401)
    trial = try_model(Models({}, chat()), "work")
    assert said in trial.detail and trial.ok == (said == "called the tool")
