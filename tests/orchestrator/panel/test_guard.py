import pytest

from tests.orchestrator.panel.browsing import ORIGIN, PORT, TOKEN, client

DRAFT = ".memory/notes/berths.md"


@pytest.mark.parametrize("address", ["/", "/review", "/static/base.css", "/nowhere", "/?token=", "/?token=猜"])
def test_nothing_is_served_without_the_token(harbour, address):
    response = client(harbour).get(address)
    assert response.status_code == 403
    assert "set-cookie" not in response.headers


def test_the_token_becomes_a_cookie_that_scripts_and_other_sites_cannot_use(harbour):
    http = client(harbour)
    first = http.get(f"/?token={TOKEN}")
    assert first.headers["set-cookie"] == f"groundwire-{PORT}={TOKEN}; Path=/; HttpOnly; SameSite=Strict"
    assert "Tides are in centimetres" in first.text and TOKEN not in first.text
    assert http.get("/static/base.css").status_code == 200


def test_the_cookie_of_a_panel_on_another_port_opens_nothing(harbour):
    assert client(harbour).get("/", headers={"Cookie": f"groundwire-{PORT + 1}={TOKEN}"}).status_code == 403


@pytest.mark.parametrize(
    ("host", "status"), [(f"localhost:{PORT}", 200), (f"rebound.test:{PORT}", 403), ("127.0.0.1", 403), ("", 403)]
)
def test_only_our_own_host_name_is_answered(harbour, host, status):
    assert client(harbour).get(f"/?token={TOKEN}", headers={"Host": host}).status_code == status


@pytest.mark.parametrize("origin", ["http://elsewhere.test", "null", f"http://127.0.0.1:{PORT + 1}", f"{ORIGIN}0"])
def test_a_form_from_another_origin_changes_nothing(harbour, browser, origin):
    before, fields = harbour.read(DRAFT), browser.open("/notes/berths").forms[f"/confirm/{DRAFT}"]
    assert browser.http.post(f"/confirm/{DRAFT}", data=fields, headers={"Origin": origin}).status_code == 403
    assert harbour.read(DRAFT) == before


@pytest.mark.parametrize("action", ["confirm", "wrong", "outdated", "forget"])
def test_a_link_changes_nothing(harbour, browser, action):
    before, fields = harbour.read(DRAFT), browser.open("/notes/berths").forms[f"/{action}/{DRAFT}"]
    browser.open(f"/{action}/{DRAFT}?digest={fields['digest']}", 405)
    assert harbour.read(DRAFT) == before


@pytest.mark.parametrize("address", ["/", "/nowhere", "/static/panel.js"])
def test_every_response_forbids_inline_and_outside_content(browser, address):
    headers = browser.http.get(address).headers
    policy = headers["content-security-policy"]
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy
    assert headers["x-content-type-options"] == "nosniff"


def test_an_oversized_form_is_refused(browser):
    assert browser.http.post("/tasks", content=b"title=" + b"x" * 4_000_001).status_code == 413


@pytest.mark.parametrize("back", ["//elsewhere.test", "http://elsewhere.test/review", "/review\r\nX: y"])
def test_a_form_cannot_lead_the_browser_away(browser, back):
    fields = browser.open("/notes/berths").forms[f"/confirm/{DRAFT}"] | {"back": back}
    response = browser.http.post(f"/confirm/{DRAFT}", data=fields, follow_redirects=False)
    assert response.headers["location"].startswith(f"/notes/{DRAFT}?notice=")
