"""Prompt an outside agent until it has been told all that it must know, within the run's limits."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path

from acp.schema import PromptResponse

from groundwire.foundation.errors import Blocked
from groundwire.foundation.records import masked
from groundwire.foundation.textfile import write_atomically
from groundwire.orchestrator.agent.session import Session
from groundwire.orchestrator.hosts.acp.client import Client, OutOfTurns
from groundwire.orchestrator.hosts.acp.link import Link, OutOfTime, WentSilent, linked
from groundwire.orchestrator.hosts.acp.process import agent_process
from groundwire.orchestrator.hosts.acp.prompts import GO_ON, read_reply
from groundwire.orchestrator.hosts.acp.warden import Warden
from groundwire.orchestrator.providers.messages import Usage
from groundwire.orchestrator.runs.events import Requested
from groundwire.skills.results import Change

MAX_SAME_FOLLOW_UPS = 2
MAX_LAST_OUTPUT = 1_000


class Turns:
    """Each prompt and each tool call counts as a turn. The agent's standard error is kept in `agent.log`."""

    def __init__(self, session: Session, skill: str, warden: Warden, folder: Path) -> None:
        self._session, self._skill, self._folder = session, skill, folder
        self._limits = session.project.settings.limits
        self._client = Client(skill, warden, session.run.emit, self._charge, self._limits.turns)
        self._session_total = Usage()

    def run(self, words: Sequence[str], name: str, prompt: str, follow_up: Callable[[], str]) -> tuple[str, Change]:
        """The limit that ended the agent, if one did, and its result. `follow_up` is empty once all is said."""
        project, budget = self._session.project, self._session.budget
        budget.check()
        deadline = time.monotonic() + min(self._limits.subagent_seconds, budget.seconds_left)
        agent = None
        try:
            with agent_process(words, project.root) as agent, linked(agent, self._client, name) as link:
                link.open_session(project.root, deadline)
                return "", self._converse(link, prompt, follow_up, deadline)
        except OutOfTime:
            budget.check_time()
            return "out of time", Change(summary="The outside agent was ended at `limits.subagent_seconds`.")
        except OutOfTurns:
            return "out of turns", Change(summary="The outside agent was ended when it had used `limits.turns`.")
        except WentSilent as error:
            lines = agent.process.output.text().strip().splitlines() if agent else []
            last = project.mask(" ".join(lines[-5:]))[-MAX_LAST_OUTPUT:]
            raise Blocked(f"{error} Its last output: {last}" if last else str(error)) from None
        finally:
            if agent:
                write_atomically(self._folder / "agent.log", project.mask(agent.process.output.text()).encode())

    def _converse(self, link: Link, prompt: str, follow_up: Callable[[], str], deadline: float) -> Change:
        """An agent that keeps asking for what it was refused has had its say, and the gate judges the tree."""
        sent: list[str] = []
        while True:
            self._session.budget.check()
            self._count(link.prompt(masked(prompt, self._session.project.mask), deadline))
            change, news = read_reply(self._client.reply), follow_up()
            if not news or sent.count(news) >= MAX_SAME_FOLLOW_UPS:
                return change
            sent.append(news)
            prompt = f"{news}\n\n{GO_ON}"

    def _count(self, response: PromptResponse) -> None:
        """The protocol's own figures are totals of the session."""
        if self._client.counts_requests or not (usage := response.usage):
            return
        before, now = self._session_total, Usage(1, usage.input_tokens, usage.output_tokens)
        self._session_total = now
        self._record(
            Usage(1, max(now.input_tokens - before.input_tokens, 0), max(now.output_tokens - before.output_tokens, 0))
        )

    def _charge(self, usage: Usage) -> None:
        self._record(usage)
        self._session.budget.check()

    def _record(self, usage: Usage) -> None:
        self._session.budget.charge(usage)
        self._session.run.emit(Requested(self._skill, usage))
