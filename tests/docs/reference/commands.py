"""The commands, from their parsers."""

from argparse import SUPPRESS

from groundwire.cli.catalog import COMMANDS
from groundwire.cli.main import load
from tests.docs.reference.source import table


def argument(action):
    value = action.metavar or ("/".join(action.choices) if action.choices else action.dest.upper())
    if not action.option_strings:
        spelling = {"?": f"[{value}]", "*": f"[{value}...]", "+": f"{value}..."}.get(action.nargs, value)
    else:
        spelling = action.option_strings[-1] + {0: "", "?": f" [{value}]"}.get(action.nargs, f" {value}")
    meaning = (action.help or "") % vars(action)
    return f"`{spelling}`", "Required. " * bool(action.option_strings and action.required) + meaning


def page():
    """An option that several commands share is explained under the first."""
    explained = {}
    for name, (_, summary) in COMMANDS.items():
        yield f"## {name}\n\n{summary}."
        actions = [a for a in load(name)[1]._actions if a.dest not in ("help", "json", "debug") and a.help != SUPPRESS]
        rows, shared = [], {}
        for row in map(argument, actions):
            if row[0].startswith("`--") and (first := explained.setdefault(row, name)) != name:
                shared.setdefault(first, []).append(row[0].split()[0].rstrip("`") + "`")
            else:
                rows.append(row)
        if rows:
            yield table(["Argument", "Meaning"], rows)
        for first, options in shared.items():
            yield f"It takes {', '.join(options)} as [{first}](#{first.replace(' ', '-')}) does."
