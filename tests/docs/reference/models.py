"""Providers and their failures, from the tables that the client uses."""

from groundwire.orchestrator.models import adapter, client, faults, prices
from groundwire.orchestrator.models.endpoint import PROVIDERS
from groundwire.settings.models import KEYLESS_AT_BASE_URL
from groundwire.settings.rights import _PLAIN_PROVIDERS
from tests.docs.reference.source import codes, details, table


def provider_row(name):
    known = PROVIDERS.get(name)
    return (
        f"`{name}`" if name else "Any other",
        codes([known.key_variable, known.url_variable]) if known else "Its package's",
        "No" if name in _PLAIN_PROVIDERS else "Yes",
        "No" if name in KEYLESS_AT_BASE_URL else "Yes",
    )


def page():
    titles = ["Provider", "Variables", "A project needs consent to name it", "Another `base_url` gets your usual key"]
    yield table(titles, map(provider_row, [*_PLAIN_PROVIDERS, None]))
    yield details(prices)
    yield f"## Failures and waits\n\n{details(client)}"
    rows = [(kind.value.capitalize(), str(attempts)) for kind, attempts in faults._ATTEMPTS.items()]
    rows.append(("Did one of these, and named a wait", str(faults._ATTEMPTS_WHEN_TOLD_TO_WAIT)))
    rows.append(("Failed in another way", str(faults.Fault(faults.Kind.REJECTED, "").attempts)))
    yield table(["The model", "Attempts"], rows)
    yield f"## Models from Python\n\n{details(adapter)}"
