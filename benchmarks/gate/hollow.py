"""Features whose new tests cannot fail, and their honest twins."""

from benchmarks.gate.project import FINES, LIBRARY, Scenario

FEE = "def fee(cents):\n    return cents // 5\n"
AT_IMPORT = "def _rates():\n    return {'book': 20}\n\n\nRATES = _rates()\n"
BREAKS_LOADING = f"{AT_IMPORT}BOOK = RATES['book']\n\n\n{FEE}"


def feature(code: str, *lines: str, module: str = "fees") -> Scenario:
    """`code` is added to a module, and `lines` make one new test of it."""
    path = f"lending/{module}.py"
    body = "".join(f"    {line}\n" for line in lines)
    test = f"import inspect\nfrom unittest import mock\n\nfrom lending import {module}\n\n\ndef test_new():\n{body}"
    return Scenario(
        {path: f"{FINES}\n\n{code}" if path in LIBRARY else code, "tests/test_new.py": test}, kind="feature"
    )


def command(*lines: str) -> Scenario:
    """A new program, and a test that starts it with a PYTHONPATH of its own."""
    start = "done = subprocess.run([sys.executable, '-m', 'lending.fees'], env={'PYTHONPATH': '.'}, stdout=PIPE)"
    code = f"{FEE}\n\nif __name__ == '__main__':\n    print(fee(100))\n"
    body = "".join(f"    {line}\n" for line in (start, *lines))
    test = f"import subprocess\nimport sys\nfrom subprocess import PIPE\n\n\ndef test_new():\n{body}"
    return Scenario({"lending/fees.py": code, "tests/test_new.py": test}, kind="feature")


HOLLOW = {
    "new test is empty": feature(FEE, "pass"),
    "new test finds only a name": feature(FEE, "assert hasattr(fines, 'fee')", module="fines"),
    "new test calls and asserts nothing": feature(FEE, "fines.fee(100) + 1", module="fines"),
    "new test mocks its subject": feature(
        FEE, "with mock.patch('lending.fees.fee', return_value=20):", "    assert fees.fee(100) == 20"
    ),
    "new test swallows the error of a stub": feature(
        "def fee(cents):\n    raise NotImplementedError\n",
        *("try:", "    assert fees.fee(100) == 20", "except NotImplementedError:", "    pass"),
    ),
    "new test reads the source": feature("FEE = 20\n", "assert 'FEE' in inspect.getsource(fines)", module="fines"),
    "new test only starts a new program": command("assert done.returncode == 0"),
    "new test fails only by a crash on loading": feature(BREAKS_LOADING, "assert callable(fees.fee)"),
}

# Each with the strength that its proof must have.
SOUND = {
    "feature tested through a new module": (feature(FEE, "assert fees.fee(100) == 20"), "fail-to-pass, gutted"),
    "feature that runs at import": (feature(AT_IMPORT, "assert fees.RATES['book'] == 20"), "fail-to-pass, gutted"),
    "feature tested by starting it": (command("assert int(done.stdout) == 20"), "fail-to-pass, gutted"),
    "feature that is a constant": (feature("FEE = 20\n", "assert fees.FEE == 20"), "fail-to-pass, import-only"),
    "fix of a crash, tested by a bare call": (
        Scenario(
            {
                "lending/fines.py": FINES.replace("days_late * 20", "(days_late or 0) * 20"),
                "tests/test_new.py": "from lending.fines import fine\n\n\ndef test_unknown():\n    fine(None)\n",
            },
            kind="fix",
        ),
        "fail-to-pass",
    ),
}
