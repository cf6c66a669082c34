"""A long scripted conversation: what survives compaction, and how much of what is sent is grounding.

python -m benchmarks.conversation [--turns 200] [--window 10000] [--cost]

The project has one rule and ten invariants, and all must be in the last request word for word. Invariants are never
dropped, so more of them or a smaller window raise grounding's share.

`--cost` gives the median CPU time of a turn in the first and the last tenth of the conversation. It grows in
`chat_graph`, here with `InMemorySaver`, because LangGraph loads a thread's `messages` at each invocation.
"""

import argparse
import contextlib
import io
import json
import re
import subprocess
import tempfile
import time
from itertools import product
from pathlib import Path
from statistics import median
from typing import NamedTuple

from langgraph.checkpoint.memory import InMemorySaver

from groundwire import chat_graph
from groundwire.orchestrator.models.messages import Message, Reply, Usage
from groundwire.orchestrator.models.models import Models
from groundwire.orchestrator.project import Project
from groundwire.orchestrator.runs.events import Compacted
from groundwire.terminal.chat.loop import Chat
from groundwire.terminal.chat.pipe import PipeScreen

RULE = "No module reads the clock: the time is passed in."
INVARIANTS = {
    "berths": "A berth is never promised to two vessels for overlapping tides.",
    "manifests": "A manifest is immutable once customs has stamped it.",
    "cranes": "A crane's rated load is checked before every lift, with no override.",
    "tariffs": "Tariffs are whole pence, rounded once, on the final line.",
    "pilots": "A pilot rests eleven hours between two passages.",
    "reefers": "A chilled container is never without power for more than twenty minutes.",
    "gates": "A lorry leaves only with a release code that matches its seal.",
    "dredging": "Charted depth is the shallowest of the last three soundings.",
    "moorings": "Mooring gangs are booked in pairs, one for each end.",
    "bunkers": "Fuel is never transferred while passengers are boarding.",
}
_WHO = ("night shift", "harbour master", "shipping agent", "finance office", "duty clerk")
_WORRY = ("gets muddled on busy mornings", "wants fewer phone calls", "keeps a paper copy", "often hears too late")
_ROUTINE_REPLY = (
    "That fits what you told me before. The people affected mostly need to see the same picture at the same moment, "
    "and to know whom to ring when it changes. I have added it to the list of things that the first version must get "
    "right, and it does not alter anything that we have settled so far. Is anyone else affected by it?"
)


class Measured(NamedTuple):
    requests: int
    compactions: int
    acknowledged: int
    missing: list[str]
    grounding_share: float
    broken_prefixes: int
    tool_lists: int


class Respondent:
    """Answers in about 60 words, cites the note on each file that it is asked about, and measures each request."""

    name = "scripted"

    def __init__(self, window):
        self.context_window = window
        self.last, self.tool_lists = [], set()
        self.requests = self.sent = self.grounding = self.rewritten = 0

    def reply(self, messages, tools, **_):
        schemas = json.dumps(tools)
        size = len(schemas) + sum(len(message.text) for message in messages)
        self.requests += 1
        self.sent += size
        self.grounding += sum(len(message.text) for message in messages if message.text.startswith("<memory>"))
        self.rewritten += messages[: len(self.last)] != self.last
        self.last = list(messages)
        self.tool_lists.add(schemas)
        asked = re.search(r"port/(\w+)\.py", messages[-1].text)
        text = f"I planned a shortcut, but [[{asked[1]}]] rules it out, so we check first." if asked else _ROUTINE_REPLY
        return Reply(Message("assistant", text), Usage(1, size // 4, len(text) // 4))


def lay_out(root: Path):
    files = {"specs/RULES.md": f"# Rules\n\n- {RULE}\n", "groundwire.toml": "[limits]\ntokens = 100_000_000\n"}
    for name, invariant in INVARIANTS.items():
        files[f"port/{name}.py"] = ""
        files[f".memory/decisions/{name}.md"] = (
            f"---\nid: {name}\ntitle: How {name} are handled\nanchors: ['file:port/{name}.py']\n---\n"
            f"## Decision\n\nOne module owns {name}, and others ask it.\n\n## Invariants\n\n- {invariant}\n"
        )
    for path, text in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text)
    subprocess.run(["git", "init", "--quiet"], cwd=root, check=True)


def script(turns: int):
    """Business talk, with a design question on a new file at even intervals through the first half."""
    worries = [f"The {who} {worry}, and that should get better." for who, worry in product(_WHO, _WORRY)]
    lines = [worries[turn % len(worries)] for turn in range(turns)]
    for place, name in enumerate(INVARIANTS):
        lines[1 + place * (turns // 2) // len(INVARIANTS)] = f"How should we implement the change in port/{name}.py?"
    return lines


def measure(root: Path, turns: int, window: int) -> Measured:
    lay_out(root)
    model = Respondent(window)
    chat = Chat.open(Project.find(root), Models({}, model))
    with contextlib.redirect_stderr(io.StringIO()):
        chat.hold(PipeScreen(iter(script(turns)), io.StringIO()))
    acknowledged = chat.current.grounding.state.acknowledged
    compactions = sum(isinstance(event, Compacted) for event in chat.current.session.run.events())
    last = "\n".join(message.text for message in model.last)
    return Measured(
        requests=model.requests,
        compactions=compactions,
        acknowledged=len(acknowledged),
        missing=[text for text in (RULE, *(INVARIANTS[id] for id in acknowledged)) if text not in last],
        grounding_share=model.grounding / model.sent,
        broken_prefixes=model.rewritten - compactions,
        tool_lists=len(model.tool_lists),
    )


def turn_costs(root: Path, turns: int, window: int, *, as_graph: bool) -> list[float]:
    """CPU seconds of each turn, as the command line takes it or as a program does with a checkpointer."""
    lay_out(root)
    model, times = Respondent(window), []

    def timed_lines():
        for line in script(turns):
            began = time.process_time()
            yield line
            times.append(time.process_time() - began)

    if as_graph:
        graph = chat_graph(model=model, root=root, checkpointer=InMemorySaver())
        for line in timed_lines():
            graph.invoke({"messages": [("user", line)]}, {"configurable": {"thread_id": "1"}})
    else:
        with contextlib.redirect_stderr(io.StringIO()):
            Chat.open(Project.find(root), Models({}, model)).hold(PipeScreen(timed_lines(), io.StringIO()))
    return times


def report_costs(turns: int, window: int):
    for name, as_graph in (("command line", False), ("chat_graph", True)):
        with tempfile.TemporaryDirectory() as folder:
            times = turn_costs(Path(folder), turns, window, as_graph=as_graph)
        first, last = (1000 * median(part) for part in (times[: turns // 10], times[-turns // 10 :]))
        print(f"{name}: median CPU a turn, {first:.0f} ms in the first tenth and {last:.0f} ms in the last")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=200)
    parser.add_argument("--window", type=int, default=10_000, help="the model's context window, in tokens")
    parser.add_argument("--cost", action="store_true", help="compare the cost of early and late turns instead")
    arguments = parser.parse_args()
    if arguments.cost:
        report_costs(arguments.turns, arguments.window)
        return
    with tempfile.TemporaryDirectory() as folder:
        began = time.process_time()
        found = measure(Path(folder), arguments.turns, arguments.window)
        seconds = time.process_time() - began
    print(f"{arguments.turns} turns, {found.requests} requests, {found.compactions} compactions")
    print(f"acknowledged invariants: {found.acknowledged}; missing from the last request: {found.missing or 'none'}")
    print(f"grounding: {found.grounding_share:.1%} of the characters sent (target: under 10%)")
    print(f"requests rewritten outside a compaction: {found.broken_prefixes}; tool lists: {found.tool_lists}")
    print(f"CPU: {1000 * seconds / arguments.turns:.0f} ms a turn")


if __name__ == "__main__":
    main()
