import pytest

from groundwire.settings.file import load_settings

PROJECT = {
    "pyproject.toml": "[project]\nname = 'tiny'\n",
    "tests/test_tiny.py": "def test_tiny():\n    assert 1 + 1 == 2\n",
    "docs/adr/0001-use-files.md": "# 1. Use files\n\nNo database.\n",
}


@pytest.mark.slow
def test_init_detects_writes_tries_the_gate_and_can_be_repeated(repo):
    repo.commit(PROJECT)
    done = repo.run("init", "--model", "anthropic:some-model", "--json").json
    settings = load_settings(repo.root)
    assert "pytest" in settings.gate.command and settings.memory.sources == ("docs/adr",)
    assert settings.models == {"default": "anthropic:some-model"}
    assert (done["trial"]["verdict"], done["trial"]["tests"]["passed"]) == ("green", 1)
    assert "ANTHROPIC_API_KEY" in done["advice"][0]
    mine = {"groundwire.toml": '[gate]\ncommand = "false"\n', "specs/RULES.md": "Mine.\n"}
    repo.write(mine)
    again = repo.run("init")
    assert {name: repo.read(name) for name in mine} == mine
    assert "Trial of the gate: defect" in again.out and "Add these decision records" in again.out


def test_init_says_what_is_left_when_it_knows_no_runner(repo):
    repo.commit({"notes.txt": "x"})
    ran = repo.run("init")
    assert ran.code == 0 and "No test runner was recognised" in ran.out


def test_init_says_so_when_it_leaves_a_model_out_of_existing_settings(repo):
    repo.commit({"notes.txt": "x"})
    advice = 'set this under [models]: default = "openai:large"'
    assert "was kept. To use" not in repo.run("init", "--model", "openai:small").out
    assert advice in repo.run("init", "--model", "openai:large").out
    assert "was kept. To use" not in repo.run("init", "--model", "openai:small").out


def test_a_malformed_model_changes_nothing(repo):
    repo.commit(PROJECT)
    assert repo.run("init", "--model", "gpt").code == 2
    assert repo.git("status", "--porcelain", "--ignored") == ""


def test_init_says_what_it_found_and_how_much_code_that_covers(repo):
    record = "# 1. Files\n\n## Decision\n\n`app/store.c` never opens a database.\n"
    code = dict.fromkeys(["app/store.c", "app/main.c", "web/page.c", "lib/text.c", "vendor/zip.c"], "")
    repo.commit(
        code | {"docs/adr/1-files.md": record, "web/AGENTS.md": "No frames.", "CLAUDE.md": "Be brief. @gone.md"}
    )
    out = repo.run("init").out
    assert "Found: 1 decision record (1 in force, 0 with a check), 2 files of rules (1 always, 1 by path)" in out
    assert "Under a note or a rule: 2 of 4 files of code (50%)" in out and "CLAUDE.md imports gone.md" in out


@pytest.mark.slow
def test_init_writes_every_suite_and_offers_the_projects_linters(repo):
    service = {
        "pyproject.toml": "[project]\nname = 'a'\n[tool.ruff]\n",
        "tests/test_a.py": PROJECT["tests/test_tiny.py"],
    }
    repo.commit({f"{folder}/{path}": text for folder in ("api", "jobs") for path, text in service.items()})
    done = repo.run("init", "--json").json
    gate = load_settings(repo.root).gate
    assert [suite.folder for suite in gate.suites] == ["api", "jobs"] and not gate.extra
    assert (done["trial"]["verdict"], done["trial"]["tests"]["passed"]) == ("green", 2)
    assert "(cd api && ruff check --no-fix .)" in done["advice"][0]
