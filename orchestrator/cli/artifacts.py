"""The `--artifacts` option, which the commands that run in CI share."""

from argparse import ArgumentParser
from pathlib import Path

from groundwire.orchestrator.ci.artifacts import check_destination


def add_artifacts_option(parser: ArgumentParser) -> None:
    parser.add_argument("--artifacts", type=_folder, metavar="DIR", help="put the reports and a JUnit file here")


def _folder(text: str) -> Path:
    check_destination(folder := Path(text).absolute())
    return folder
