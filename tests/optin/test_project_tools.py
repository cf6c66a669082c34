"""The commands that `init` suggests, with the real Poetry, Pipenv, Hatch, Go and Maven.

Put the tools on PATH and run `pytest -m optin tests/optin/test_project_tools.py`. The first three install pytest from
the package index. Go needs gotestsum. Maven runs offline, on Debian's libsurefire-java, junit4,
libmaven-compiler-plugin-java and libmaven-resources-plugin-java.

They pass with Poetry 2.5, Pipenv 2026.14 and Hatch 1.18.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.gate.project import FINES, LIBRARY, PYPROJECT, TEST_FINES
from tests.orchestrator.gating.outcomes import validate, verdict

pytestmark = pytest.mark.optin

BUILD = '[build-system]\nrequires = ["hatchling"]\nbuild-backend = "hatchling.build"\n'
POETRY = '[tool.poetry.group.dev.dependencies]\npytest = "*"\n'
HATCH = '[tool.hatch.envs.unit]\ndependencies = ["pytest"]\n'
PYTHON_TOOLS = {
    "poetry": (POETRY, "poetry install"),
    "pipenv": (BUILD, f"pipenv install --python {sys.executable} pytest -e ."),
    "hatch run": (BUILD + HATCH, "hatch env create unit"),
    "hatch test": (BUILD + "[tool.hatch.envs.hatch-test]\n", "hatch test"),
}

GO_CODE = "package fines\n\nfunc Fine(days int) int { return days * 20 }\n"
GO_TEST = """\
package fines

import "testing"

func TestFine(t *testing.T) {
	t.Run("three days", func(t *testing.T) {
		if Fine(3) != 60 {
			t.Fail()
		}
	})
}
"""
GO_NEW = 'package fines\n\nimport "testing"\n\nfunc TestCap(t *testing.T) {\n\tif Cap() != 5 {\n\t\tt.Fail()\n\t}\n}\n'
JAVA_CODE = "package fines;\npublic class Fines { static int fine(int days) { return days * 20; } }\n"
JAVA_TEST = """\
package fines;
public class FinesTest {
    @org.junit.Test public void rate() { org.junit.Assert.assertEquals(60, Fines.fine(3)); }
}
"""
JAVA_NEW = JAVA_TEST.replace("FinesTest", "CapTest").replace("60, Fines.fine(3)", "5, Fines.cap()")
DEBIAN = Path("/usr/share/maven-repo")


def need(*programs):
    if missing := [program for program in programs if not shutil.which(program)]:
        pytest.skip(f"{missing[0]} is not installed")


def set_up(repo):
    answer = repo.run("init", "--json").json
    assert answer["trial"]["verdict"] == "green", answer
    repo.commit()
    return answer["command"]


@pytest.mark.parametrize("sandbox", ["true", "false"])
@pytest.mark.parametrize("tool", PYTHON_TOOLS)
def test_a_copy_borrows_the_environment_and_leaves_it_as_it_was(repo, monkeypatch, tool, sandbox):
    need(tool.split()[0])
    for name in ("VIRTUAL_ENV", "PYTHONPATH"):
        monkeypatch.delenv(name, raising=False)
    more, install = PYTHON_TOOLS[tool]
    files = {name.replace("lending/", "src/lending/"): text for name, text in LIBRARY.items()}
    project = PYPROJECT.replace("dependencies", 'requires-python = ">=3.11"\ndependencies')
    repo.write({**files, "pyproject.toml": project + more, "groundwire.toml": f"[sandbox]\nenabled = {sandbox}\n"})
    repo.trust()
    subprocess.run(install, shell=True, cwd=repo.root, check=True)
    repo.commit()
    installed = {path: path.read_text() for path in Path(os.environ["HOME"]).rglob("site-packages/*lending*.pth")}
    assert set_up(repo).startswith(tool)
    repo.write(
        {
            "src/lending/fines.py": FINES.replace("days_late * 20", "max(days_late, 0) * 20"),
            "tests/test_fines.py": f"{TEST_FINES}\n\ndef test_early():\n    assert fine(-1) == 0\n",
        }
    )
    answer = validate(repo, "--kind", "fix")
    assert (answer["findings"], answer["proof"], answer["import_only"]) == ([], "fail-to-pass", False)
    assert installed and installed == {path: path.read_text() for path in installed}


def assert_gate_works(repo, code, test, feature, skip):
    """`code` and `test` are paths. `feature` adds a function with a test, and `skip` is `test` switched off."""
    set_up(repo)
    repo.write(feature)
    answer = validate(repo, "--kind", "feature")
    assert (answer["findings"], answer["proof"]) == ([], "fail-to-pass")
    repo.commit()
    repo.write({code: repo.read(code).replace("20", "30")})
    assert verdict(repo) == "defect tests-failed"
    expecting_more = repo.read(test).replace("60", "90")
    for text in (skip, expecting_more):
        repo.write({test: text})
        answer = validate(repo)
        assert answer["verdict"] == "defect"
        assert {glob for finding in answer["findings"] for glob in finding["permit"]} == {test}
    assert verdict(repo, "--tests-may-change", test) == "green"
    repo.write({code: "not code"})
    assert verdict(repo).startswith("defect")


def test_go(repo):
    need("go", "gotestsum")
    repo.commit({"go.mod": "module example.com/fines\n\ngo 1.19\n", "fines.go": GO_CODE, "fines_test.go": GO_TEST})
    feature = {"fines.go": f"{GO_CODE}\nfunc Cap() int {{ return 5 }}\n", "cap_test.go": GO_NEW}
    assert_gate_works(repo, "fines.go", "fines_test.go", feature, GO_TEST.replace("t.Fail()", "t.Skip()"))


def pom():
    def plugin(name):
        version = max(path.name for path in (DEBIAN / f"org/apache/maven/plugins/maven-{name}-plugin").iterdir())
        return f"<plugin><artifactId>maven-{name}-plugin</artifactId><version>{version}</version></plugin>"

    return f"""<project><modelVersion>4.0.0</modelVersion>
<groupId>example</groupId><artifactId>fines</artifactId><version>1</version>
<properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target></properties>
<dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version></dependency>
</dependencies><build><plugins>{"".join(map(plugin, ("resources", "compiler", "surefire")))}</plugins></build></project>
"""


def test_maven(repo):
    need("mvn")
    if not (DEBIAN / "org/apache/maven/plugins/maven-surefire-plugin").exists():
        pytest.skip("Debian's Maven plugins are not installed")
    code, test = "src/main/java/fines/Fines.java", "src/test/java/fines/FinesTest.java"
    offline = f"--offline\n-Dmaven.repo.local={DEBIAN}\n"
    repo.commit({"pom.xml": pom(), ".mvn/maven.config": offline, code: JAVA_CODE, test: JAVA_TEST})
    feature = {
        code: JAVA_CODE.replace("} }", "} static int cap() { return 5; } }"),
        "src/test/java/fines/CapTest.java": JAVA_NEW,
    }
    assert_gate_works(repo, code, test, feature, JAVA_TEST.replace("@org", "@org.junit.Ignore @org"))
