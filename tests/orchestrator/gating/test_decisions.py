from pathlib import Path

import pytest

from tests.orchestrator.gating.outcomes import validate

QUEUE = ".memory/decisions/queue.md"
REJECTS = "# Jobs wait in a table\n\n## Decision\n\nJobs are rows.\n\n## Rejected\n\n- Celery: a second server.\n"


def note(header, title):
    return f"---\n{header}\n---\n# {title}\n"


def states(answer):
    return {each["id"]: each["state"] for each in answer["decisions"]}


def rejections(answer):
    return [(flag["path"], flag["line"]) for flag in answer["flags"] if flag["kind"] == "rejected-dependency"]


def test_each_note_that_bears_on_the_change_has_a_state(gated):
    notes = {
        "kept": note("checks: [{forbid: '9', in: code.txt}]", "No nines"),
        "crossed": note("checks: [{forbid: '2', in: code.txt}]", "No twos"),
        "failed": note("checks: [{run: grep -q 1 code.txt}]", "There is a one"),
        "prose": note("anchors: ['file:code.txt']", "Digits are sober"),
        "elsewhere": note("anchors: ['file:one.txt']", "Results are XML"),
        "draft": note("anchors: ['file:code.txt']\nstatus: draft", "Digits may be Roman"),
    }
    repo = gated(files={f".memory/decisions/{id}.md": text for id, text in notes.items()})
    answer = validate(repo)
    assert states(answer) == {"kept": "checked", "crossed": "broken", "failed": "broken", "prose": "unchecked"}
    assert "**unchecked**" in Path(repo.root, answer["report"]).read_text()
    assert "decision: unchecked [[prose]] Digits are sober" in repo.run("validate").out


@pytest.mark.parametrize(("text", "state"), [("import pdb\n", "unchecked"), ("PATH = '/pdb/i'\n", "broken")])
def test_a_misspelt_check_still_runs_but_vouches_for_nothing(gated, text, state):
    repo = gated(files={QUEUE: note("checks: [{forbid: /pdb/i}]", "No debugger")})
    repo.write({"jobs.py": text})
    answer = validate(repo)
    assert states(answer) == {"queue": state}
    assert any("[[queue]] is misspelt" in remark and "`(?i)pdb`" in remark for remark in answer["remarks"])


@pytest.mark.slow
@pytest.mark.parametrize("edited", [REJECTS, None, REJECTS.partition("## Rejected")[0]], ids=["kept", "gone", "cut"])
def test_a_rejected_package_is_flagged_by_the_note_as_the_base_has_it(gated, edited):
    repo = gated(files={QUEUE: REJECTS})
    repo.write({"jobs.py": "import os\nimport celery\n", QUEUE: edited})
    answer = validate(repo)
    assert (answer["verdict"], states(answer), rejections(answer)) == ("green", {"queue": "broken"}, [("jobs.py", 2)])
    assert ("Celery" in repo.run("mem", "show", "queue").out) == (edited == REJECTS)


def test_an_amendment_can_allow_what_its_record_rejected(gated):
    records = {
        "docs/adr/0001-queue.md": REJECTS.replace("## Decision", "Status: Accepted\n\n## Decision"),
        "docs/adr/0002-mail.md": "# Mail\n\nStatus: Accepted. Amends ADR-0001.\n\n## Decision\n\nCelery sends mail.\n",
    }
    repo = gated(more="[memory]\nsources = ['docs/adr']", files=records)
    repo.write({"jobs.py": "import celery\n"})
    answer = validate(repo)
    assert not rejections(answer) and "broken" not in states(answer).values()


def test_a_package_is_found_under_the_name_that_the_note_gives_it(gated):
    repo = gated(files={QUEUE: REJECTS.replace("Celery", "`pyyaml`").replace("rows.", "rows. " + "It is so. " * 400)})
    repo.write({"jobs.py": "import yaml\n"})
    assert rejections(validate(repo)) == [("jobs.py", 1)]
