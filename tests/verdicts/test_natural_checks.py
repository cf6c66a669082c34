"""A check catches what its author plainly meant, or is refused with the spelling to use."""

import re

import pytest

from groundwire.base.errors import UsageError
from groundwire.memory.notes.fields import parse_checks
from groundwire.orchestrator.gating.check_audit import audit_with_checks
from groundwire.orchestrator.gating.invariants import read_invariants
from groundwire.orchestrator.project import Project
from groundwire.orchestrator.reflection.check_trial import Trials
from groundwire.verdicts.comparison.forbidden import Forbidden, new_violations
from groundwire.verdicts.comparison.misspelt import why_misspelt
from groundwire.verdicts.evidence import Invariant
from groundwire.verdicts.languages.modules import importing
from groundwire.verdicts.trees import Tree

CARGO = '[package]\nname = "heck"\n'
FILES = {
    *("src/plan/__init__.py", "src/plan/adapters/__init__.py", "src/plan/adapters/voice.py", "src/plan/requests.py"),
    *("Cargo.toml", "src/snake.rs", "src/lib.rs", "go.mod", "internal/store/a.go", "src/ui/a.ts"),
    *("src/main/java/org/web/V.java", "backend/api/__init__.py", "docs/yaml/a.md"),
}


@pytest.mark.parametrize(
    ("module", "path", "text", "lines"),
    [
        ("heck::snake", "src/a.rs", "use crate::snake::X;\nuse heck::snake;\nuse crate::kebab;", [1, 2]),
        ("crate::snake", "src/lib.rs", "pub use snake::X;\nuse heck::snake::Y;\nuse other::snake;", [1, 2]),
        ("std::snake", "src/a.rs", "use crate::snake::X;", []),
        ("heck", "src/a.rs", "use crate::snake::X;", []),
        ("http", "a.go", 'package a\nimport "net/http"\nimport "net"\nimport "a.io/httpx"', [2]),
        ("yaml", "a.go", 'package a\nimport "gopkg.in/yaml.v3"', [2]),
        ("errors", "a.go", 'package a\nimport "errors"\nimport "github.com/pkg/errors"', [2]),
        ("store", "a.go", 'package a\nimport "a.io/shop/internal/store"', []),
        ("scikit-learn", "a.py", "import sklearn.svm\nimport skimage", [1]),
        ("PyYAML", "a.py", "import yaml\nfrom . import yamls", [1]),
        ("python-dateutil", "a.py", "from dateutil import tz", [1]),
        ("Flask", "a.py", "import flask\nimport flask_cors", [1]),
        ("pyarrow", "a.py", "import arrow", []),
        ("library:requests", "src/plan/a.py", "import requests\nfrom . import requests\nimport plan.requests", [1]),
        ("os.popen", "a.py", "import os\nos.popen('a').read()\nos.getcwd()\n# os.popen()\nx.os.popen()", [2]),
        ("os.popen", "a.py", "import os as o\no.popen('a')\nos.popen('a')", [2]),
        ("datetime.datetime.now", "a.py", "from datetime import datetime\ndatetime.now()", [2]),
        ("os.path", "a.py", "import os.path\nos.path.join(a)", [1]),
        ("fs.rm", "a.ts", "import * as f from 'node:fs'\nf.rm(a)\nf.stat(a)\ng.rm(a)", [2]),
        ("fs.rm", "a.js", "const f = require('fs')\nf.rm(a)\nconst {rm} = require('fs')\nrequire('fs').rm", [2, 3, 4]),
        ("os.Exit", "a.go", 'package a\nimport "os"\nfunc f() { os.Exit(1)\nos.Getwd() }', [3]),
        ("net/http.Get", "a.go", 'package a\nimport h "net/http"\nvar a = h.Get\nvar b = h.Post', [3]),
        ("std::process::exit", "src/a.rs", "use std::process;\nfn f() { process::exit(1);\nprocess::id(); }", [2]),
    ],
)
def test_a_natural_name_matches(module, path, text, lines):
    assert [found.line for found in importing(module, path, text, FILES, lambda _: CARGO)] == lines


@pytest.mark.parametrize(
    ("short", "full", "path", "text"),
    [
        ("adapters", "plan.adapters", "src/plan/a.py", "from plan.adapters import voice"),
        ("adapters.voice", "plan.adapters.voice", "src/plan/a.py", "from .adapters import voice"),
        ("snake", "crate::snake", "src/a.rs", "use crate::snake::X;"),
        ("store", "internal/store", "a.go", 'package a\nimport "a.io/shop/internal/store"'),
        ("ui", "src/ui", "src/a.ts", "import './ui/a'"),
        ("web", "org.web", "A.java", "import org.web.V;"),
    ],
)
def test_a_short_name_is_given_a_full_name_that_matches(short, full, path, text):
    assert f"Write `{full}` for it" in why_misspelt(Invariant("", "", never_import=short), FILES)
    assert not why_misspelt(Invariant("", "", never_import=full), FILES)
    assert importing(full, path, text, FILES)


@pytest.mark.parametrize("module", ["plan", "api", "yaml", "library:requests", "snake", "node:*", "src/plan/adapters/"])
def test_a_name_that_is_short_for_nothing_in_its_language_passes(module):
    assert not why_misspelt(Invariant("", "", paths=("*.py",), never_import=module), FILES)


@pytest.mark.parametrize(
    ("wrong", "right", "text"),
    [
        (r"r'\bpdb\b'", r"\bpdb\b", "import pdb"),
        ("/pdb/i", "(?i)pdb", "import PDB"),
        (r"/\bpdb\b/", r"\bpdb\b", "import pdb"),
        ("os.Exit(1)", r"os\.Exit\(1\)", "os.Exit(1)"),
        (r"\bos\.Exit(1)", r"\bos\.Exit\(1\)", "os.Exit(1)"),
        ('os.environ["KEY"]', r'os\.environ\["KEY"\]', 'os.environ["KEY"]'),
        ("now().date()", r"now\(\)\.date\(\)", "now().date()"),
    ],
)
def test_a_mistaken_regex_is_given_its_spelling(wrong, right, text):
    assert f"Write `{right}`" in why_misspelt(Invariant("", "", wrong), ())
    assert re.search(right, text) and not why_misspelt(Invariant("", "", right), ())


@pytest.mark.parametrize(
    "text",
    [
        *("foo(bar|baz)", "[0-9]+", r"eval\(", "/api/", "/assets/img", r"/v\d+/", r"\b(pdb)\b", "http(s)?://"),
        *("key[\"']", "v[0-9]", "gr[ae]y", "time.Now()", r"a(b) \1", 'r"[^"]*"', "eval(.*)", "(?i)todo", "a[.]b"),
    ],
)
def test_a_real_regex_passes(text):
    assert not why_misspelt(Invariant("", "", text), ())


@pytest.mark.parametrize(("regex", "place"), [(r"^\s*//\s*nolint", (4, "// nolint")), (r"^\n\n", (2, ""))])
def test_the_first_line_with_text_is_cited(regex, place):
    [found] = new_violations(Forbidden(Invariant("", "", regex)), {}, {"a.go": "a\n\n\n\t// nolint\n"})
    assert (found.line, found.text) == place


def test_a_list_of_modules_is_told_to_take_a_check_each():
    with pytest.raises(ValueError, match="one module in each check"):
        parse_checks("never_import: [requests, httpx]")


@pytest.mark.parametrize("check", ["{never_import: snake}", "{forbid: 'exit(1)'}", "{pattern: 'use std::fs;'}"])
def test_a_misspelt_check_is_refused_and_in_a_header_is_reported_but_still_runs(repo, check):
    repo.commit({"src/snake.rs": "", ".memory/decisions/a.md": f"---\nchecks: [{check}]\n---\n# A\n"})
    project = Project.find(repo.root)
    with pytest.raises(UsageError, match=r"(Write|Use) `"):
        Trials(project).run(*parse_checks(check))
    advice = [each for each in audit_with_checks(project.library) if re.search("(Write|Use) `", each.message)]
    assert [each.severity for each in advice] == ["warning"]
    tree = Tree(project.git, "HEAD")
    found = read_invariants(tree, tree, [])
    assert (len(found.checks), found.unchecked) == (1, [])


def test_the_crate_s_name_is_read_from_the_tree_and_from_commits(repo):
    repo.commit({"Cargo.toml": CARGO, "src/snake.rs": ""})
    repo.commit({"src/a.rs": "use crate::snake::X;\n"})
    trial = Trials(Project.find(repo.root)).run(*parse_checks("never_import: heck::snake"))
    assert (trial.matches, len(trial.caught)) == (1, 1)
