"""Providers that only `init_chat_model` knows. Their real packages talk to a server on loopback.

That covers `google_genai`, `ollama`, and Azure through chat completions. Bedrock and Vertex have no test.
"""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.util import find_spec

import pytest

from groundwire.base.errors import UsageError
from groundwire.orchestrator.models.model import ProviderFailure
from groundwire.orchestrator.models.models import Models, check_model_name
from tests.orchestrator.models.wire import answered, ask, completion, fragment, model

KEY = "made-up-team-key"
ARGUMENTS = {"path": "a.py"}


def azure(reason):
    usage = {"prompt_tokens": 70, "completion_tokens": 7}
    return completion(fragment(json.dumps(ARGUMENTS), "read_file", index=0, id="a"), finish=reason, usage=usage).text


def ollama(reason):
    message = {"role": "assistant", "tool_calls": [{"function": {"name": "read_file", "arguments": ARGUMENTS}}]}
    return json.dumps(
        {"message": message, "done": True, "done_reason": reason, "prompt_eval_count": 70, "eval_count": 7}
    )


def gemini(reason):
    part = {"functionCall": {"name": "read_file", "args": ARGUMENTS}, "thoughtSignature": "c2lnbmVk"}
    ending = {"stop": "STOP", "length": "MAX_TOKENS"}[reason]
    usage = {"promptTokenCount": 70, "candidatesTokenCount": 7, "totalTokenCount": 77}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": ending}
    return f"data: {json.dumps({'candidates': [candidate], 'usageMetadata': usage})}\n\n"


PROVIDERS = {
    "azure_openai": ("langchain_openai", azure),
    "ollama": ("langchain_ollama", ollama),
    "google_genai": ("langchain_google_genai", gemini),
}


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        self.server.requests.append((str(self.headers), self.rfile.read(int(self.headers["Content-Length"])).decode()))
        status, text = self.server.answer
        self.send_response(status)
        self.send_header("Content-Length", len(text))
        if status == 429:
            self.send_header("Retry-After", "3")
        if status == 307:
            self.send_header("Location", f"http://localhost:{self.server.server_port}/")
        self.end_headers()
        self.wfile.write(text.encode())


@pytest.fixture(params=PROVIDERS)
def served(request, monkeypatch):
    package, reply = PROVIDERS[request.param]
    pytest.importorskip(package)
    monkeypatch.setenv("TEAM_API_KEY", KEY)
    monkeypatch.setenv("OLLAMA_API_KEY", "made-up-other-key")
    monkeypatch.setenv("OPENAI_ORG_ID", "made-up-other-key")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gate: made-up-other-key")
    monkeypatch.setenv("OPENAI_API_VERSION", "2026-01-01")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        server.provider, server.reply, server.requests = request.param, reply, []
        url = f"http://127.0.0.1:{server.server_port}"
        settings = {"key_variable": "TEAM_API_KEY", "max_output": 321, "headers": {"X-Team": "tolls"}}
        server.client = model(f"{request.param}:m", base_url=url, **settings)
        yield server
        server.shutdown()


@pytest.mark.slow
def test_a_provider_follows_no_redirect_to_another_server(served):
    served.answer = 307, "{}"
    with pytest.raises(ProviderFailure, match="redirects to another server"):
        ask(served.client)
    assert len(served.requests) == 1


def test_a_provider_calls_tools_with_the_settings_and_the_key(served):
    served.answer = 200, served.reply("stop")
    reply = ask(served.client)
    assert (reply.message.calls[0].arguments, reply.usage.input_tokens, reply.usage.output_tokens) == (ARGUMENTS, 70, 7)
    ask(served.client, *answered(reply))
    headers, body = served.requests[-1]
    assert KEY in headers and "tolls" in headers and "other-key" not in headers
    assert "321" in body and "Read a file." in body and "a.py" in body
    assert ("c2lnbmVk" in body) == (served.provider == "google_genai")


def test_a_providers_cut_off_call_is_refused(served):
    served.answer = 200, served.reply("length")
    assert "cut off" in ask(served.client).message.calls[0].problem


@pytest.mark.parametrize(("status", "requests", "said"), [(503, 7, "server error"), (401, 1, "Check TEAM_API_KEY")])
def test_a_provider_adds_no_retries_of_its_own(served, pauses, status, requests, said):
    served.answer = status, json.dumps({"error": {"code": status, "message": "No."}})
    with pytest.raises(ProviderFailure, match=said):
        ask(served.client)
    assert len(served.requests) == requests


@pytest.mark.parametrize("served", ["azure_openai", "google_genai"], indirect=True)  # Ollama's errors have no headers.
def test_a_providers_retry_after_is_honoured(served, pauses):
    served.answer = 429, json.dumps({"error": {"code": 429, "message": "Slow down."}})
    with pytest.raises(ProviderFailure, match="rate limit"):
        ask(served.client)
    assert pauses == [3] * 9


@pytest.mark.parametrize("served", ["azure_openai"], indirect=True)
def test_a_stream_that_ends_without_a_reason_is_cut_off(served):
    served.answer = 200, served.reply(None)
    assert "cut off" in ask(served.client).message.calls[0].problem


@pytest.mark.parametrize(
    ("provider", "package"), [("bedrock_converse", "langchain-aws"), ("google_vertexai", "langchain-google-vertexai")]
)
def test_a_missing_package_is_named_with_its_install_line(provider, package):
    if find_spec(package.replace("-", "_")):
        pytest.skip(f"{package} is installed")
    with pytest.raises(UsageError, match=f"pip install {package}"):
        Models({"default": f"{provider}:m"}).require(["work"])
    with pytest.raises(UsageError, match=f"pip install {package}"):
        check_model_name(f"{provider}:m")


def test_a_provider_that_lacks_its_key_says_so_and_its_name_is_still_good():
    with pytest.raises(UsageError, match="azure_openai:m could not be set up"):
        Models({"default": "azure_openai:m"}).require(["work"])
    check_model_name("azure_openai:m")


def test_a_setting_that_the_provider_would_ignore_is_refused():
    pytest.importorskip("langchain_ollama")
    with pytest.raises(UsageError, match="cannot take this `reasoning`"):
        model("ollama:m", reasoning=2048)
