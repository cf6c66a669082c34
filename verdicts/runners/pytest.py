"""pytest, which also runs unittest's tests and doctests."""

import json
import os
import re
import shlex
import shutil
import tomllib
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element

from msgspec.structs import replace

from groundwire.verdicts.evidence import Case, Run
from groundwire.verdicts.runners import python_imports
from groundwire.verdicts.runners.python import PythonRunner
from groundwire.verdicts.runners.python_environment import PythonEnvironment
from groundwire.verdicts.runners.python_suites import suites
from groundwire.verdicts.runners.runner import SHIMS, Graft, Layout, Suggestion
from groundwire.verdicts.shell import quoted

_PYTEST_INI = re.compile(r"^\[(?:tool:)?pytest\].*?(?=^\[|\Z)", re.MULTILINE | re.DOTALL)
# Python's -I or -E, and any further options, up to the `-m` that starts a test runner.
_ISOLATED = re.compile(
    r"(\s-[BOPsu]*[IE][BOPsu]*(?:\s+-[WX]\s*\S+|\s+-[BOPbsu]+)*)(?:\s+-)?m(?=\s+(?:pytest|unittest|django|coverage)\b)"
)
_PROBES = Path(__file__).with_name("probes")
_SCRIPTS = ("*akefile", "*/Makefile", "[Jj]ustfile", "*.sh", "script*/*test*", "bin/*test*")
_SHIM = """#!/bin/sh
probes={probes}
case ":$PYTHONPATH:" in *":$probes:"*) ;; *) export PYTHONPATH="$probes${{PYTHONPATH:+:$PYTHONPATH}}";; esac
IFS=:
for folder in $PATH; do
  [ "$folder" != "$probes/{shims}" ] && [ -f "$folder/{name}" ] && [ -x "$folder/{name}" ] && exec "$folder/{name}" "$@"
done
echo "{name}: not found" >&2
exit 127
"""
_PLUGIN = "groundwire_witness"


def _pyproject(host: str, donor: str) -> str | None:
    document = tomllib.loads(host)
    wanted = tomllib.loads(donor).get("tool", {}).get("pytest")
    if document.get("tool", {}).get("pytest") == wanted:
        return None
    import tomlkit

    document.setdefault("tool", {}).pop("pytest", None)
    if wanted is not None:
        document["tool"]["pytest"] = wanted
    return tomlkit.dumps(document)


def _ini(host: str, donor: str) -> str | None:
    present, wanted = ("\n".join(part.strip() for part in _PYTEST_INI.findall(text)) for text in (host, donor))
    return None if present == wanted else f"{_PYTEST_INI.sub('', host)}\n{wanted}\n"


_SECTIONS: Mapping[str, Graft] = {"pyproject.toml": _pyproject, "setup.cfg": _ini, "tox.ini": _ini}


class Pytest(PythonRunner):
    name = "pytest"
    tests = ("test_*.py", "/test.py", "tests.py", "*_test.py", "*_tests.py")
    configuration = (
        *("conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml"),
        *("sitecustomize.py", "usercustomize.py", "/pytest.py", "/pytest/"),
    )
    sections = _SECTIONS
    programs = ("python", "python3", "pytest")
    packages = ("lib/python*/*-packages/*.dist-info", "lib/python*/*-packages/*.pth")
    variables = ("PYTHON", "PYTEST_", "VIRTUAL_ENV", "CONDA_PREFIX")
    ignored_variables = ("PYTEST_CURRENT_TEST",)
    results_options = ("--junitxml", "--junit-xml")
    environment = PythonEnvironment
    probe_defers = True
    refusals = (r"\S*python[\d.]*: No module named ", r"error: Failed to spawn: ")

    def suggest(self, project: Layout) -> list[Suggestion]:
        """It answers for all of Python's runners, since a project has one of them."""
        return suites(project)

    def support(self, project: Layout, paths: Collection[str]) -> Iterable[str]:
        return python_imports.support(project, paths)

    def unrun(self, project: Layout, ran: Sequence[Case]) -> Iterable[tuple[str, Collection[str]]]:
        return python_imports.unrun(project, ran)

    def install_probes(self, folder: Path, root: Path, originals: Sequence[Path]) -> dict[str, str]:
        if _replaces_path(root):
            _install_shims(folder)
        return install_probes(folder, root, originals)

    def reach_probes(self, command: str, folder: Path) -> str:
        def on_path(match: re.Match[str]) -> str:
            return f"{match[0]}{quoted(str(folder), match)}:"

        def as_script(match: re.Match[str]) -> str:
            return f"{match[1]} {quoted(str(folder / 'sitecustomize.py'), match)} -m"

        return _ISOLATED.sub(as_script, re.sub(r"\bPYTHONPATH=", on_path, command))

    def read_case(self, case: Case, element: Element, suites: Sequence[str]) -> Case:
        for child in element:
            if child.get("message") in ("collection failure", "collection skipped"):
                return replace(case, whole_file=True)
        return case

    def junit_id(self, node: str) -> str:
        address, bracket, parameters = node.partition("[")
        path, joint, names = address.partition("::")
        group, joint, name = f"{path.replace('/', '.').removesuffix('.py')}{joint}{names}".rpartition("::")
        return f"{group.replace('::', '.')}{joint if group else ''}{name}{bracket}{parameters}"

    def is_inline(self, case: Case) -> bool:
        """A doctest is named by the dotted path of its owner, or by its text file."""
        return "." in case.name.partition("[")[0]

    def broke_off(self, run: Run) -> bool:
        return (run.exit_code or 0) > 1


def _replaces_path(root: Path) -> bool:
    """Whether one of the project's scripts sets PYTHONPATH, which would shut the probes out."""
    files = (file for pattern in _SCRIPTS for file in root.glob(pattern) if file.is_file())
    return any(file.stat().st_size < 200_000 and b"PYTHONPATH" in file.read_bytes() for file in files)


def _install_shims(folder: Path) -> None:
    """Each puts the probes back on PYTHONPATH, and then starts the program that it stands in front of."""
    (shims := folder / SHIMS).mkdir(exist_ok=True)
    for name in filter(shutil.which, ("python", "python3", "pytest", "coverage", "django-admin", "uv", "poetry")):
        (shims / name).write_text(_SHIM.format(probes=shlex.quote(str(folder)), shims=SHIMS, name=name))
        (shims / name).chmod(0o755)


def install_probes(folder: Path, root: Path, originals: Sequence[Path]) -> dict[str, str]:
    """Fill `folder`, and return the variables that make Python load code from `root` in place of `originals`.

    pytest finds the witness as an entry point. Unlike `-p`, that does no harm if a command replaces PYTHONPATH.
    """
    metadata = folder / f"{_PLUGIN}-1.dist-info"
    metadata.mkdir(parents=True)
    (metadata / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {_PLUGIN}\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text(f"[pytest11]\n{_PLUGIN} = {_PLUGIN}\n")
    for probe in ("witness", "unittest_witness", "unittest_recorder", "observer", "rounds", "switch", "children"):
        shutil.copyfile(_PROBES / f"{probe}.py", folder / f"groundwire_{probe}.py")
    shutil.copyfile(_PROBES / "startup.py", folder / "sitecustomize.py")
    (folder / "places.json").write_text(json.dumps({"copy": str(root), "originals": list(map(str, originals))}))
    return {"PYTHONPATH": os.pathsep.join(filter(None, (str(folder), os.environ.get("PYTHONPATH"))))}


RUNNER = Pytest()
