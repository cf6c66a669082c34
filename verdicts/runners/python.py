"""What Python's runners share: their probes plant and gut alike, and each can run doctests."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence

from groundwire.verdicts.evidence import Case
from groundwire.verdicts.gutting import Assertions, Function
from groundwire.verdicts.languages.python_assertions import SuiteFile
from groundwire.verdicts.runners.runner import Runner

_NO_MODULE = re.compile(r"ModuleNotFoundError: No module named '([\w.]+)'")


class PythonRunner(Runner):
    """A test's id looks like `tests/test_cart.py::CartTest::test_total`. The tests need Python 3.8 or later. The
    command that `init` suggests uses the nearest `.venv`. If a command names Poetry, Pipenv or Hatch, make that
    environment first. Under pytest, the gate turns `-x` off. A subtest counts towards its test, and an expected failure
    counts as skipped.

    - Tests that no suite runs are matched to code by their imports, so code that they reach by a URL or a subprocess is
      missed.
    - A Django settings file that the product also uses counts as product code.
    - A script that replaces `PYTHONPATH` and then names Python by its path is judged only by its exit code.
    """

    sources = (".py",)
    probe_guts = True

    def process_of(self, case: Case) -> str:
        return "python"

    def graft_inline(self, path: str, host: bytes, donor: bytes) -> bytes:
        from groundwire.verdicts.runners.doctests import graft_doctests  # `doctest` is slow to import

        return graft_doctests(path, host, donor)

    def plant(self, path: str, content: bytes, cases: Sequence[Case]) -> tuple[list[Case], bytes]:
        """The probe does it. Doctests and the like have no function to plant a failure in."""
        return [case for case in cases if path.endswith(".py") and not self.is_inline(case)], content

    def assertions(
        self, path: str, content: bytes, cases: Sequence[Case], sources: Collection[str]
    ) -> Iterable[tuple[Case, Assertions]]:
        file = SuiteFile(content, sources)
        functions = {case.node.partition("[")[0]: case for case in cases if not self.is_inline(case)}
        return [(case, file.assertions(node.split("::")[1:])) for node, case in functions.items()]

    def gut(
        self, old: Mapping[str, bytes], new: Mapping[str, bytes], first: int
    ) -> tuple[list[Function], dict[str, bytes]]:
        from groundwire.verdicts.languages.python_functions import gut  # ast-grep is slow to import

        return gut(old, new, first)

    def missing_modules(self, detail: str) -> list[str]:
        return _NO_MODULE.findall(detail)

    def advice_on_missing(self, modules: str) -> str:
        return (
            f"Here and at the base, Python cannot import {modules}. Install what is missing where "
            "gate.command runs (the project itself with `pip install -e .`), or write it if it is new."
        )
