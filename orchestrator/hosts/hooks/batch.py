"""After all the calls of one reply, when the model is about to read their results."""

from groundwire.orchestrator.hosts.catalog import Host
from groundwire.orchestrator.hosts.hooks.conversation import conversation
from groundwire.orchestrator.hosts.hooks.event import HookEvent
from groundwire.orchestrator.project import Project


def end_batch(project: Project, _host: Host, event: HookEvent) -> None:
    with conversation(project.root, event) as state:
        state.unread = {}
