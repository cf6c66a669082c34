"""What every top-level graph shares: SQLite checkpoints, and questions to a person through `interrupt()`."""

import contextvars
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Command, interrupt

from groundwire.foundation.errors import UsageError
from groundwire.modes.channel import Channel

FORMAT_VERSION = 1
NO_STEP_LIMIT = 10**9  # turns, passes and the budget bound a run
THREAD: RunnableConfig = {"configurable": {"thread_id": "main"}, "recursion_limit": NO_STEP_LIMIT}


@contextmanager
def checkpoints(folder: Path) -> Iterator[SqliteSaver]:
    """One database a run, so that deleting a run's folder deletes all of it. Graph states hold only plain data."""
    path = folder / "checkpoints.sqlite"
    with closing(sqlite3.connect(path, check_same_thread=False)) as connection:
        try:
            (version,) = connection.execute("PRAGMA user_version").fetchone()
            if version > FORMAT_VERSION:
                raise UsageError(f"{path} has format version {version}, and this reads {FORMAT_VERSION}. Upgrade it.")
            connection.executescript(
                f"PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL; PRAGMA user_version={FORMAT_VERSION};"
            )
        except sqlite3.DatabaseError as error:
            raise UsageError(f"{path} is damaged: {error}. Delete its run's folder to start afresh.") from None
        yield SqliteSaver(connection, serde=JsonPlusSerializer(allowed_msgpack_modules=None))


class InterruptChannel:
    """A channel for use inside a node. The node runs again from its top once the person has answered."""

    def ask(self, question: str, detail: str = "") -> str:
        return str(interrupt({"kind": "ask", "text": question, "detail": detail})["answer"])

    def approve(self, action: str, detail: str = "") -> bool:
        return bool(interrupt({"kind": "approve", "text": action, "detail": detail})["answer"])


def drive(graph: CompiledStateGraph[Any, Any, Any, Any], start: Any, context: Any, person: Channel | None) -> Any:
    """Run `graph` to its end, passing its questions to `person`. With `start` None it goes on from its checkpoint."""
    while True:
        # An empty context keeps a graph that is started from another's node from becoming its subgraph.
        state = contextvars.Context().run(graph.invoke, start, THREAD, context=context, durability="sync")
        if not state.get("__interrupt__"):
            return state
        prompt = state["__interrupt__"][0].value
        reply = getattr(person, prompt["kind"])(prompt["text"], prompt["detail"]) if person else ""
        start = Command(resume={"answer": reply})
