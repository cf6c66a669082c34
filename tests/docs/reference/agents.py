"""The hosts, their hooks, the MCP tools and the outside agents, from their catalogues."""

import asyncio
import re
from pathlib import Path

from groundwire.hosts import catalog
from groundwire.hosts.mcp_server import build_server
from groundwire.orchestrator.agent.acp.logins import _PRODUCTS, Product
from tests.docs.reference.source import codes, comments, table


def installs():
    for host in catalog.HOSTS.values():
        paths = (host.hooks_file, host.mcp_file, f"{host.skills_folder}/")
        yield host.title, *(f"`{path}`" for path in paths), f"{host.context_bytes:,}"


def hooks():
    for moment, meaning in comments(catalog, "Moment").items():
        yield codes(event for event, its in catalog.MOMENTS.items() if its == moment), meaning


def variables(pattern):
    r"""`(A|B)_\w+` as `A_*` and `B_*`."""
    groups = re.findall(r"\(([A-Z|]+)\)([^|]+)", pattern.replace(r"\w+", "*"))
    assert groups, f"Teach this function to spell out {pattern}."
    return codes(start + ending for starts, ending in groups for start in starts.split("|"))


def outside_agents():
    for product in _PRODUCTS:
        title = next(host.title for host in catalog.HOSTS.values() if host.own_rules == product.rules)
        files = [*(f"{product.folder}/{name}" for name in (product.login, *product.settings)), *product.in_home]
        yield title, variables(product.variables), codes(files)
    yield "Any other, or a script around one of these", variables(Product().variables), "None"


def page():
    yield "## What an install writes"
    yield table(["Host", "Hooks", "MCP server", "Skills", "Most bytes that a hook adds"], installs())
    yield "## Hooks"
    yield table(["Event", "What happens"], hooks())
    yield "## MCP tools"
    tools = asyncio.run(build_server(Path()).list_tools())
    yield table(["Tool", "What the agent is told"], ((f"`{tool.name}`", tool.description) for tool in tools))
    yield "## Outside agents"
    yield table(["Agent", "Secret variables that it gets", "Files copied from your home folder"], outside_agents())
