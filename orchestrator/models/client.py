"""Ask a chat model once: one deadline, one layer of retries, one form of reply and of failure.

Pauses between attempts double, unless the server names a wait, as with `Retry-After`. If a request is too long, the
conversation is compacted. Any other failure blocks the run once its attempts or its time are spent. Failed replies
count against the budget.
"""

import contextvars
import random
import threading
import time
import zlib
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

import msgspec
from langchain_core.messages import AIMessage
from tenacity import RetryCallState, Retrying, retry_if_exception_type

from groundwire.base.cancellation import check_cancelled
from groundwire.base.errors import GroundwireError
from groundwire.orchestrator.models.adapter import Adapter
from groundwire.orchestrator.models.connection import Connection, Route
from groundwire.orchestrator.models.faults import EmptyReply, Fault, Kind, classify, failure
from groundwire.orchestrator.models.history import AFRESH
from groundwire.orchestrator.models.messages import Message, Reply, Usage
from groundwire.orchestrator.models.prices import cost
from groundwire.orchestrator.models.replies import HELD, check_ending, count_tokens, read_reply, size_of

DEFAULT_WINDOW = 128_000
FIRST_PAUSE = 0.5
MAX_REPLY_BYTES = 1_000_000  # About twice 128,000 tokens. A server may have no limit of its own.
LOOK_UP_SECONDS = 10
_BUDGET_STRIDE = 16_000  # A shorter reply is worth more whole than the little that a cut would save.
_KEPT_OF_ENDLESS_TEXT = 2_000
_LOOP_BYTES = 1_500
_LOOP_STRIDE = 250
_LOOPING = 0.15  # Prose compresses to about a half, and code or a table to about a quarter.

Item = TypeVar("Item")


@dataclass
class _Call:
    """One call of `reply`. `tried` has the remedies that it has used, each of which is good for one more request."""

    messages: Sequence[Message]
    tools: Sequence[dict[str, Any]]
    on_text: Callable[[str], None] | None
    on_spent: Callable[[Usage], None] | None
    affords: Callable[[Usage], bool]
    tried: set[str] = field(default_factory=set)


class ChatClient:
    """The `Model` over a LangChain chat model. Several threads may share one."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        spec, adapter = connection.spec, connection.route.adapter
        self.name = spec.name if spec else adapter.name
        self.context_window = (spec.context_window if spec else None) or adapter.context_window or DEFAULT_WINDOW

    def look_up(self) -> None:
        """Raise ProviderFailure if the provider knows no such key or model."""
        route = self._connection.route
        if error := route.adapter.look_up(LOOK_UP_SECONDS):
            raise failure(classify(error, time.time()), self.name, route.endpoint, 1)

    def reply(
        self,
        messages: Sequence[Message],
        tools: Sequence[dict[str, Any]],
        *,
        seconds: float,
        patience: float,
        on_text: Callable[[str], None] | None = None,
        on_wait: Callable[[float, str], None] | None = None,
        on_spent: Callable[[Usage], None] | None = None,
        affords: Callable[[Usage], bool] = lambda _: True,
    ) -> Reply:
        deadline, call = time.monotonic() + patience, _Call(messages, tools, on_text, on_spent, affords)

        def attempt() -> Reply:
            while True:
                route = self._connection.route
                try:
                    return self._request(call, route, min(seconds, deadline - time.monotonic()))
                except Fault as fault:
                    if not self._mend(call, route, fault):
                        raise

        def hopeless(state: RetryCallState) -> bool:
            return state.attempt_number >= _fault(state).attempts or time.monotonic() + state.upcoming_sleep >= deadline

        def announce(state: RetryCallState) -> None:
            if on_wait:
                on_wait(state.upcoming_sleep, f"{self.name} {_fault(state).kind.value}")

        retrying = Retrying(
            retry=retry_if_exception_type(Fault),
            wait=_pause,
            stop=hopeless,
            before_sleep=announce,
            sleep=_sleep,
            reraise=True,
        )
        try:
            return retrying(attempt)
        except Fault as fault:
            # What a server says may quote the key, so only an unforeseen error stays in the chain for --debug.
            cause = fault.__cause__ if fault.kind is Kind.UNFORESEEN else None
            endpoint = self._connection.route.endpoint
            raise failure(fault, self.name, endpoint, retrying.statistics["attempt_number"]) from cause

    def _mend(self, call: _Call, used: Route, fault: Fault) -> bool:
        """Whether the request should go again at once: with no signed reasoning, a new key, or on the other API."""
        remedy = self._connection.remedy(fault, used)
        if fault.kind is Kind.STALE and AFRESH not in call.tried:
            call.tried.add(AFRESH)
        elif remedy and remedy not in call.tried:
            call.tried.add(remedy)
            self._connection.apply(remedy, used)
        else:
            return False
        return True

    def _request(self, call: _Call, route: Route, seconds: float) -> Reply:
        adapter, afresh = route.adapter, AFRESH in call.tried

        pieces: list[AIMessage] = []
        passed, held, strides, watch = 0, 0, 0, LoopWatch()
        late = Fault(Kind.TIMEOUT, f"no complete reply in {max(seconds, 0):.3g} s")
        try:
            for piece in within(seconds, lambda: _stream(adapter, call, seconds), late):
                pieces.append(piece)
                size, held = size_of(piece), piece.response_metadata.pop(HELD, 0)
                passed += size
                if call.on_text and (text := str(piece.text)):
                    call.on_text(text)
                before, strides = strides, (passed + held) // _BUDGET_STRIDE
                too_dear = strides > before and not call.affords(self._usage(call, route, pieces, passed + held))
                if too_dear or passed + held > MAX_REPLY_BYTES or watch.loops_with(str(piece.text)):
                    piece.response_metadata["finish_reason"] = "length"
                    break
            if not pieces:
                raise classify(EmptyReply(), time.time())
            check_ending(pieces)
        except BaseException as error:
            # A server that has begun, or that is still at work in silence, bills the request.
            if call.on_spent and (pieces or (error is late and seconds > 0)):
                call.on_spent(self._usage(call, route, pieces, passed + held))
            raise
        message, cut_off = read_reply(pieces, call.messages, adapter.source)
        if passed + held > MAX_REPLY_BYTES:  # It would fill the context.
            message = Message("assistant", message.text[:_KEPT_OF_ENDLESS_TEXT], message.calls[:1])
        adapter.warn_of_bound_calls(message, call.tools)
        if afresh:
            message = msgspec.structs.replace(message, provider=message.provider | {AFRESH: True})
        if adapter.binds_thinking:
            message = adapter.history.sealed(message, call.messages, call.tools)
        return Reply(message, self._usage(call, route, pieces, passed + held), cut_off)

    def _usage(self, call: _Call, route: Route, pieces: Sequence[AIMessage], size: int) -> Usage:
        tokens, spec = count_tokens(pieces, [call.messages, call.tools], size), self._connection.spec
        money = cost(spec, route.endpoint.url, tokens) if spec and route.endpoint else None
        return Usage(1, tokens.read, tokens.written, tokens.cached, money or 0.0)


def _stream(adapter: Adapter, call: _Call, seconds: float) -> Generator[AIMessage, None, None]:
    try:
        yield from adapter.stream(call.messages, call.tools, seconds, afresh=AFRESH in call.tried)
    except (GroundwireError, AssertionError):  # A script's failed assertion belongs to its test.
        raise
    except Exception as error:
        fault = classify(error, time.time())
        if fault.kind is Kind.UNFORESEEN:
            fault.attempts = adapter.attempts_for(error)
        raise fault from error


def _fault(state: RetryCallState) -> Fault:
    error = state.outcome.exception() if state.outcome else None
    assert isinstance(error, Fault)
    return error


def _pause(state: RetryCallState) -> float:
    """The wait that the server named, or a doubling one with jitter, so that parallel tracks spread out."""
    named = _fault(state).wait
    return named if named is not None else FIRST_PAUSE * 2.0 ** (state.attempt_number - 1) * random.uniform(1, 1.25)


def _sleep(seconds: float) -> None:
    """In slices, so that a cancelled run does not wait out a rate limit."""
    until = time.monotonic() + seconds
    while (left := until - time.monotonic()) > 0:
        check_cancelled()
        time.sleep(min(left, 0.2))


def within(seconds: float, produce: Callable[[], Generator[Item, None, None]], late: Exception) -> Iterator[Item]:
    """Yield what `produce` yields, and raise `late` once `seconds` have passed in all.

    A socket's time-out starts again with every byte, and a caller's own model may have none, so the stream is read
    on a thread. The caller stays open to Ctrl-C. A stream that is given up is closed at its next item.
    The thread has the caller's context variables, which carry LangChain's config and callbacks.
    """
    if seconds <= 0:
        raise late
    arrivals: SimpleQueue[tuple[Item] | BaseException | None] = SimpleQueue()
    given_up = threading.Event()

    def read() -> None:
        try:
            with closing(produce()) as items:
                for item in items:
                    if given_up.is_set():
                        return
                    arrivals.put((item,))
            arrivals.put(None)
        except BaseException as error:  # noqa: BLE001 - It is raised again on the caller's thread.
            arrivals.put(error)

    deadline = time.monotonic() + seconds
    threading.Thread(target=contextvars.copy_context().run, args=(read,), daemon=True).start()
    try:
        while (left := deadline - time.monotonic()) > 0:
            check_cancelled()
            try:
                # In short waits, because a signal that another thread receives does not wake this one.
                arrival = arrivals.get(timeout=min(left, 0.2))
            except Empty:
                continue
            if arrival is None:
                return
            if isinstance(arrival, BaseException):
                raise arrival
            yield arrival[0]
        raise late
    finally:
        given_up.set()


class LoopWatch:
    """Notices a reply that says the same thing over and over, as a small model will until its context is full."""

    def __init__(self) -> None:
        self._tail = b""
        self._unchecked = 0

    def loops_with(self, text: str) -> bool:
        """Take the next piece of the reply's text."""
        piece = text.encode(errors="replace")
        self._tail, self._unchecked = (self._tail + piece)[-_LOOP_BYTES:], self._unchecked + len(piece)
        # A long piece is a server's whole reply, which has ended by itself.
        if len(piece) >= _LOOP_STRIDE or self._unchecked < _LOOP_STRIDE or len(self._tail) < _LOOP_BYTES:
            return False
        self._unchecked = 0
        return len(zlib.compress(self._tail)) < _LOOP_BYTES * _LOOPING
