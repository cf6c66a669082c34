import pytest

from benchmarks.gate.project import LIBRARY

ONE_PASS = '<testsuite><testcase classname="a" name="ok"/></testsuite>'


@pytest.fixture
def library(repo):
    """A project with a real pytest suite."""
    repo.commit(LIBRARY)
    return repo


@pytest.fixture
def gated(repo):
    """Commit a project whose gate is a shell command, which is much quicker to run than pytest."""

    def commit(command="cp one.txt {junit}", more="", files=None):
        settings = f"[gate]\ncommand = '''{command}'''\n{more}"
        repo.commit({"groundwire.toml": settings, "one.txt": ONE_PASS, "code.txt": "1", **(files or {})})
        repo.write({"code.txt": "2"})
        return repo

    return commit
