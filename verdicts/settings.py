"""The `[gate]` section of groundwire.toml."""

from typing import Annotated

import msgspec

RESULTS_PLACEHOLDER = "{junit}"

USUAL_TESTS = (
    "test/",
    "tests/",
    "testdata/",
    "__tests__/",
    "__mocks__/",
    "__snapshots__/",
    "__fixtures__/",
    "test_*.py",
    "tests.py",
    "*_test.py",
    "*_tests.py",
    "*_test.go",
    "*_spec.rb",
    "*.test.*",
    "*.spec.*",
    "*.snap",
    "*.golden",
)

_Text = Annotated[str, msgspec.Meta(min_length=1)]


class GateSettings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """An empty `command` stands for the usual command of the runner that the project is seen to use."""

    command: str = ""
    timeout: Annotated[float, msgspec.Meta(gt=0, le=86_400)] = 600
    known_failures: tuple[_Text, ...] = ()
    tests: tuple[_Text, ...] = USUAL_TESTS
    holdout: tuple[_Text, ...] = ()
    extra: tuple[_Text, ...] = ()
