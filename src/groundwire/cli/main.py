"""Parse the command line, run one command, and turn every ending into a message and an exit code."""

import atexit
import gc
import io
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from types import FrameType
from typing import TYPE_CHECKING

from groundwire.base.errors import GroundwireError, UsageError
from groundwire.base.version import VERSION
from groundwire.cli.catalog import COMMANDS, GROUPS

if TYPE_CHECKING:
    from argparse import Namespace

    from groundwire.cli.command import Answer, Command, Parser

# At the default, collecting is a fifth of the time to load the model libraries.
GC_THRESHOLDS = (20_000, 20, 20)
_COMMON_FLAGS = ("--json", "--debug")


def console() -> int:
    """The entry point of a process that is Groundwire's alone. A program that calls `main` keeps its own settings."""
    gc.set_threshold(*GC_THRESHOLDS)
    atexit.register(gc.freeze)  # The last collection frees nothing that the exit does not.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            ascii_only = stream.encoding.lower() in ("ascii", "ansi_x3.4-1968", "us-ascii")
            stream.reconfigure(encoding="utf-8" if ascii_only else None, errors="backslashreplace")
    return main()


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    flags = words[: words.index("--")] if "--" in words else words
    previous = signal.signal(signal.SIGTERM, _interrupt)
    try:
        return _run(words)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the final flush fails again
        return 141
    except (Exception, KeyboardInterrupt) as error:
        if "--debug" in flags:
            raise
        return _explain(error, as_json="--json" in flags)
    finally:
        signal.signal(signal.SIGTERM, previous)


def _interrupt(_signal: int, _frame: FrameType | None) -> None:
    raise KeyboardInterrupt


def _run(words: list[str]) -> int:
    leading = 0
    while leading < len(words) and words[leading] in _COMMON_FLAGS:
        leading += 1
    common, words = words[:leading], words[leading:]
    group = words[0] if words and words[0] in GROUPS else ""
    depth = 2 if group else 1
    name = " ".join(words[:depth])
    if name == "--version":
        print(f"groundwire {VERSION}")
        return 0
    if len(words) < depth or words[depth - 1] in ("-h", "--help", "help"):
        print(overview(group))
        return 0
    if name not in COMMANDS:
        raise UsageError(_unknown(name))
    if name == "hook" and len(words) == 2 and not common:  # as `install` writes it
        from groundwire.cli.hook import answer_hook
        from groundwire.hosts.catalog import HOSTS

        if words[1] in HOSTS:
            return answer_hook(HOSTS[words[1]])
    return _parse_and_run(name, common + words[depth:])


def _parse_and_run(name: str, options: list[str]) -> int:
    from groundwire.cli.command import print_answer

    command, parser = load(name)
    arguments = parser.parse_args(options)
    answer = _with_consent(command, arguments)
    if isinstance(answer, int):
        return answer
    print_answer(answer, as_json=arguments.json)
    return answer.code


def _with_consent(command: "Command", arguments: "Namespace") -> "Answer | int":
    """A command that stops for want of consent has begun no work, so it starts anew once the person gives it."""
    while True:
        try:
            return command.run(arguments)
        except UsageError as error:
            from groundwire.cli.setup import consents
            from groundwire.settings.consent import ConsentNeeded

            if arguments.json or not isinstance(error, ConsentNeeded) or not consents(error.consent, error.lacking):
                raise
            error.consent.grant(error.lacking)


def load(name: str) -> "tuple[Command, Parser]":
    """Import one command and build its parser."""
    from groundwire.cli.command import Parser

    place, summary = COMMANDS[name]
    module, attribute = place.split(":")
    command: Command = getattr(import_module(f"{__package__}.{module}"), attribute)
    parser = Parser(name, summary)
    if command.arguments:
        command.arguments(parser)
    parser.add_argument("--json", action="store_true", help="print one JSON object, and progress on stderr")
    parser.add_argument("--debug", action="store_true", help="show a traceback on an error")
    return command, parser


def overview(group: str = "") -> str:
    """The help of the whole program, or of one group of commands."""
    rows: dict[str, str] = {}
    for name, (_, summary) in COMMANDS.items():
        first, _, rest = name.partition(" ")
        if not group:
            rows[first] = GROUPS.get(first, summary)
        elif first == group:
            rows[rest] = summary
    program = f"groundwire {group}".strip()
    purpose = GROUPS.get(group, "Run coding agents that keep to a project's decisions and cannot fake done")
    table = "\n".join(f"  {name:<15}{summary}" for name, summary in rows.items())
    return (
        f"usage: {program} COMMAND [--json] [--debug]\n\n{purpose}.\n\n{table}\n\n"
        f"`{program} COMMAND --help` shows a command's options.\n"
        "Exit codes: 0 green or done, 1 defect, 2 bad input, 3 needs a person, 130 interrupted."
    )


def _unknown(name: str) -> str:
    from difflib import get_close_matches

    close = get_close_matches(name, COMMANDS, n=1)
    return f"There is no command `{name}`. " + (f"Did you mean `{close[0]}`?" if close else "See `groundwire --help`.")


def _explain(error: BaseException, *, as_json: bool) -> int:
    from pathlib import Path

    from groundwire.base.disk import as_disk_full
    from groundwire.base.display import visible
    from groundwire.base.secrets import mask
    from groundwire.cli.command import Answer, print_answer

    error = as_disk_full(error, Path()) or error
    if isinstance(error, KeyboardInterrupt):
        code, message = 130, "\n".join(getattr(error, "__notes__", ["Interrupted. Run the same command to go on."]))
    elif isinstance(error, GroundwireError):
        code, message = (2 if isinstance(error, UsageError) else 3), str(error)
    elif isinstance(error, OSError):
        code, message = 3, str(error)
    else:
        code, message = 3, f"Unexpected {type(error).__name__}: {error}. Run again with --debug to see where."
    message = mask(message)
    print(f"groundwire: {visible(message)}", file=sys.stderr)
    print_answer(Answer("", {"error": {"message": message}}), as_json=as_json)
    return code
