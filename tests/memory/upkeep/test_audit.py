import pytest

from groundwire.memory.upkeep.audit import audit, stats
from groundwire.memory.usage import record_use
from tests.support.notes import Memory, note_text

PATH = ".memory/notes/sample.md"
SOUND = {
    "depot/stock.py": "class Hold:\n    def end(self): ...\n",
    ".memory/notes/design.md": note_text(
        "# Design\n\n## Limits\n\nA hold lasts fifteen minutes.",
        aliases="[Blueprint]",
        anchors="['symbol:depot/stock.py::Hold.end', 'file:depot/*.py', 'env:DEPOT_URL']",
    ),
}


def findings(tmp_path, files):
    return audit(Memory(tmp_path, SOUND | files).library)


def test_a_check_with_alternatives_in_a_folder_is_not_idle(tmp_path):
    note = note_text("See [[design]].", checks="[{forbid: x, in: '{web,depot}/**'}]")
    assert findings(tmp_path, {PATH: note}) == []


def test_links_by_alias_and_heading_resolve_and_code_is_ignored(tmp_path):
    assert findings(tmp_path, {PATH: "See [[Blueprint#Limits|this]], not `[[code]]`."}) == []


@pytest.mark.parametrize(
    ("body", "fields", "kind", "severity", "detail"),
    [
        ("[[zeppelin]]", {}, "broken-link", "error", "zeppelin"),
        ("[[zeppelin]]", {"status": "draft"}, "broken-link", "warning", "zeppelin"),
        ("[[design#Costs]]", {}, "broken-link", "warning", "Costs"),
        ("", {"links": "[depends_on:zeppelin]"}, "broken-link", "error", "zeppelin"),
        ("", {"anchors": "[file:depot/gone.py]"}, "stale-anchor", "error", "gone.py"),
        ("", {"anchors": "['symbol:depot/stock.py::Hold.start']"}, "stale-anchor", "error", "Hold.start"),
        ("", {"checks": "[{forbid: x, in: 'web/**'}]"}, "idle-check", "warning", "web/**"),
        ("", {"checks": "[{forbid: '('}]"}, "invalid", "error", "regular expression"),
        ("", {"id": "design"}, "invalid", "error", "design.md"),
        ("A hold lasts fifteen minutes!", {}, "duplicate", "warning", "design.md"),
        ("", {"expires": "2001-01-01"}, "expired", "warning", "2001"),
        ("", {"updated_at": "2001-01-01"}, "old", "warning", "2001"),
        ("", {"contradicts": "design"}, "contradiction", "warning", "[[design]]"),
        ("", {"status": "draft", "merge_into": "design"}, "proposal", "warning", "[[design]]"),
        ("Customers get a refund within a week.", {}, "placement", "warning", "specs/"),
        ("", {"anchors": "[]"}, "orphan", "warning", "No link"),
    ],
)
def test_each_fault_is_named(tmp_path, body, fields, kind, severity, detail):
    [finding] = findings(tmp_path, {PATH: note_text(body, **{"anchors": "[entity:Order]"} | fields)})
    assert (finding.kind, finding.severity, finding.path) == (kind, severity, PATH)
    assert detail in finding.message


def test_a_spec_with_implementation_detail_gets_a_hint(tmp_path):
    specs = {"specs/holds.md": "Holds end in depot/stock.py.", "specs/RULES.md": "- Keep depot/stock.py small."}
    assert [(each.kind, each.path) for each in findings(tmp_path, specs)] == [("placement", "specs/holds.md")]


def test_an_overlay_without_its_record_is_an_error(tmp_path):
    assert [each.kind for each in findings(tmp_path, {".memory/overlays/adr/gone.md": "More."})] == ["stray-overlay"]


def test_a_retired_note_is_not_held_to_todays_code(tmp_path):
    assert findings(tmp_path, {PATH: note_text("[[zeppelin]]", status="archived", anchors="[gone.py]")}) == []


def test_stats_count_health_growth_and_use(tmp_path):
    memory = Memory(tmp_path, SOUND | {PATH: note_text("Alone.", created_at="2001-05-06")})
    for run in "abcd":
        record_use(tmp_path, ["design"], "shown", run)
    record_use(tmp_path, ["design"], "held", "a")
    record_use(tmp_path, ["sample"], "corrected", "")
    found = stats(memory.library)
    assert (found.notes, found.orphans, found.stale, found.duplicates, found.growth) == (2, 1, 1, 0, {"2001-05": 1})
    assert (found.shown, found.held, found.corrections, found.most_held) == (4, 1, 1, {"design": 1})
