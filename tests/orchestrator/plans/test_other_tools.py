import pytest
from hypothesis import given
from hypothesis import strategies as st

from groundwire.base.errors import UsageError
from groundwire.orchestrator.plans import prose
from groundwire.orchestrator.plans.fitting import fitted
from groundwire.orchestrator.plans.parse import parse_plan
from groundwire.orchestrator.plans.reading import active_plan, read_plan
from groundwire.orchestrator.plans.requirements import uncited
from groundwire.orchestrator.plans.ticks import tick, untick, without_progress

STEPS = "".join(
    f"- [ ] **Step {number}: {step}**\n\n"
    for number, step in enumerate(("Write a failing test", "Run it", "Implement it", "Commit"), 1)
)
SUPERPOWERS = (
    f"# Holds\n\n### Task 1: Line\n\n**Files:**\n- Create: `library/line.py`\n\n{STEPS}### Task 2: Notice\n\n{STEPS}"
)
BMAD = (
    "# Story 1.2: Holds\n\n## Acceptance Criteria\n\n1. A line\n2. A notice\n3. A limit\n\n## Tasks / Subtasks\n\n"
    "- [ ] Task 1: Add the line (AC: 1-2)\n  - [ ] Keep its order\n- [ ] Task 2: Verify it\n\n"
    "## Definition of Done\n\n- [ ] Reviewed\n"
)
HEADINGS = "# Holds\n\n## 1. Context\n\nWhy.\n\n## 2. Add the line\n\nText.\n\n## 3. Notice ##\n\n## 4. Commit\n"
LIST = "# Holds\n\n## Risks\n\n1. Time\n\n## Steps\n\n1. Add the line\n   - in order\n2. Document it <!-- soon -->\n"


def parse(text):
    return parse_plan(text.encode(), "p.md")


def openspec(*sections):
    return "".join(
        f"## {number}. {title}\n" + "".join(f"- [ ] {number}.{n} {task}\n" for n, task in enumerate(tasks, 1))
        for number, (title, *tasks) in enumerate(sections, 1)
    )


@pytest.mark.parametrize(
    ("text", "files"),
    [
        ("T002 [P] [US1] Create the line in library/line.py.", ["library/line.py"]),
        ("1.2 Create `a/b.ts`, `a/c.ts` and `app/(x)/[id]/page.tsx`", ["a/b.ts", "a/c.ts", "app/(x)/[id]/page.tsx"]),
        ("Modify: `library/loans.py:10-20`", ["library/loans.py"]),
        ("Add a limit to loans.py (see old/limit.py), like other/x.py", ["loans.py"]),
        ("Add a limit following the pattern in old/limit.py", []),
        ("Save the report to out/report.json", []),
        ("Add support for streams in Node.js", []),
        ("Create db/XXXX_holds.sql", []),
        ("Create a/b.py or a/c.py", []),
        ("Update library/loans.py if needed", []),
        ("Create ../x.py", []),
        ("Create /etc/x.py", []),
        ("Delete library/old.py", []),
    ],
)
def test_only_the_files_that_a_task_asks_for_are_taken(text, files):
    assert prose.files_of(text) == files


@pytest.mark.parametrize(
    ("section", "kind"),
    [
        (("Holds", "The line in library/line.py"), "feature"),
        (("Holds", "Fix the order of the line", "Add a test"), "fix"),
        (("Setup", "Create the app in library/app.py"), ""),
        (("Holds", "Add the types", "Add the migration"), ""),
        (("Tidy", "Extract the line", "Run the linter"), "refactor"),
        (("Cleanup", "Run the linter", "Mark everything done in tasks.md"), "check"),
        (("Reader", "Update the parser of boxes in tasks.md"), ""),
        (("Guide", "Update README.md"), "docs"),
        (("Finish", "Run the suite", "`make lint` passes", "Fix any failure"), "check"),
        (("User Story 1", "Modify library/loans.py", "Write tests/test_line.py"), "feature"),
        (("Install the plugin", "Add it in library/app.py"), ""),
        (("Run the tests of the line", "Test: tests/test_line.py"), "check"),
        (("Verification", "The page loads"), "check"),
        (("Verification", "Write tests of the line"), ""),
        (("Input validation", "Validate the title in library/forms.py"), ""),
        (("Security checks", "Implement the lockout", "Reject expired cards"), "feature"),
        (("Overdue script", "Compute the fee", "Emit a notice", "Run it"), "feature"),
        (("User Story 2 - Shelf optimization", "Compute the order", "Expose it"), "feature"),
        (("Final checks", "Add a note", "Run the suite", "Review the page"), "check"),
        (("Project setup", "Create the app", "Add a logger"), ""),
        (("Fee types", "Write a failing test", "Modify library/fees.py"), "feature"),
        (("Fees", "Add a test", "Run the test and watch it fail", "Modify library/fees.py"), "feature"),
        (("Fees", "Add a test", "Run the failing test", "Modify library/fees.py"), "feature"),
        (("Fees", "Add a test", "Run the tests and see none fail", "Modify library/fees.py"), ""),
        (("Fix the fee", "Write a failing test", "Modify library/fees.py"), "fix"),
        (("Fees", "Add a test", "Run the test", "Modify library/fees.py"), ""),
        (("Extract the fees", "Write a failing test", "Modify library/fees.py"), "refactor"),
    ],
)
def test_a_stages_kind_comes_from_its_tasks(section, kind):
    assert parse(openspec(section)).stages[0].kind == kind


@pytest.mark.parametrize(
    ("title", "lines", "kind"),
    [
        ("Drop the dead helpers", ["**File**: `library/desk.py`", "Delete both"], ""),
        ("Create a stub of the desk", ["**File**: `library/desk.py`", "Add an empty class"], ""),
        ("Packaging script", ["Create: `library/desk.py`"], ""),
        ("Copy the helpers over", ["**File**: `library/desk.py`"], ""),
        ("Renewals at the desk", ["**File**: `library/desk.py`"], "feature"),
        ("Add renewals", ["**File**: `library/desk.py`"], "feature"),
        ("Renewals", ["Create: `library/desk.py`"], "feature"),
        ("Renewal script", ["Implement renewals in `library/desk.py`"], "feature"),
    ],
)
def test_a_list_of_files_does_not_say_what_the_work_is(title, lines, kind):
    (stage,) = parse(f"## Task 1: {title}\n" + "".join(f"- {line}\n" for line in lines)).stages
    assert (stage.kind, stage.files) == (kind, ("library/desk.py",))


@pytest.mark.parametrize(
    ("heading", "task", "kind"),
    [
        ("Update NEWS.md", "Add a line on holds", "docs"),
        ("Open a pull request", "Write its summary", "check"),
        ("The desk", "Add a line on holds", "feature"),
        ("Docs", "Add a help command in library/cli.py", "feature"),
    ],
)
def test_a_heading_inside_a_stage_says_what_its_tasks_add_to(heading, task, kind):
    assert parse(f"## Phase 1: Last\n### {heading}\n- [ ] T001 {task}\n").stages[0].kind == kind


def test_a_stated_kind_wins_and_a_ticked_task_has_no_say():
    stage = parse(
        "## 1. A\n- [x] 1.1 Create a/b.py\n- [ ] 1.2 Update tests/test_b.py\n  - kind: docs\n- [ ] 1.3 C"
    ).stages[0]
    assert (stage.kind, stage.files, stage.tests_may_change) == ("docs", ("tests/test_b.py",), ("tests/test_b.py",))


def test_a_guess_is_fitted_to_the_project():
    stage = parse(openspec(("Holds", "Create ui/Line.tsx", "Update ui/Gone.tsx"))).stages[0]
    paths = {"web/ui/Line.tsx", "tests/test_loans.py"}
    untested = fitted(stage, paths, {"web/ui/Line.tsx"})
    assert (untested.files, untested.kind) == (("web/ui/Line.tsx",), "")
    assert fitted(stage, paths | {"web/old.test.ts"}, {"web/ui/Line.tsx"}).kind == "feature"


@pytest.mark.parametrize(
    ("text", "is_theirs"),
    [
        *((text, True) for text in ("2.1 (manual) Sign", "T001 [Manual] Sign", "Manually test it", "Open a PR")),
        *((text, False) for text in ("Add manual retry", "Manual theme toggle", "Ask the user if questions arise")),
    ],
)
def test_a_task_for_a_person_is_told_by_its_words(text, is_theirs):
    assert prose.is_for_a_person(text) == is_theirs


def test_tests_that_come_first_steps_and_a_persons_part_join_the_work():
    text = openspec(
        ("Tests", "Write tests/test_line.py"),
        ("Line", "Create library/line.py"),
        ("Commit", "Commit the changes"),
        ("Manual QA", "Look at the page"),
        ("More tests", "Write tests/test_more.py"),
    )
    first, second = parse(text).stages
    assert (first.title, first.kind, first.left) == ("2. Line", "feature", ("4.1 Look at the page",))
    assert (first.files, second.title) == (("tests/test_line.py", "library/line.py"), "5. More tests")
    assert first.description.startswith("## 1. Tests")


def test_tests_that_follow_other_work_keep_their_stage():
    assert len(parse(openspec(("Line", "Change it"), ("Tests", "Write tests"), ("Notice", "Add it"))).stages) == 3


def test_what_is_left_stays_open_with_what_sums_it_up():
    text = "- [ ] 1. Holds\n- [ ] 1.1 Add the line\n- [ ] 1.2 Add the notice\n- [ ] 1.3 (manual) Tell the staff\n"
    ticked = tick(text.encode(), "p.md", 1, ["1.2 Add the notice"]).decode()
    assert ticked == text.replace("[ ] 1.1", "[x] 1.1").replace("notice", "notice (left open)")
    assert parse(ticked).stages[0].done and len(parse(ticked).warnings) == 2
    assert not parse(ticked.replace(" (left open)", "")).stages[0].done


@pytest.mark.parametrize(
    ("text", "name", "stages"),
    [
        (SUPERPOWERS, "superpowers", [("Task 1: Line", "feature"), ("Task 2: Notice", "feature")]),
        (BMAD, "bmad", [("Task 1: Add the line (AC: 1-2)", "feature"), ("Task 2: Verify it", "check")]),
        (HEADINGS, "markdown", [("2. Add the line", "feature"), ("3. Notice", "")]),
        (LIST, "markdown", [("Add the line", "feature"), ("Document it", "docs")]),
        ("## Task 1\n- [ ] A\n  - check: make\n- [ ] B\n", "groundwire", [("A", ""), ("B", "")]),
        ("## Phase 1\n- [ ] A\n- [ ] Commit\n", "groundwire", [("A", ""), ("Commit", "")]),
    ],
    ids=range(6),
)
def test_each_format_has_its_stages_and_keeps_them_as_it_is_ticked(text, name, stages):
    content = start = text.replace("\n", "\r\n").encode()
    assert (parse(text).format, [(stage.title, stage.kind) for stage in parse(text).stages]) == (name, stages)
    for number in (1, 2):
        content = tick(content, "p.md", number)
        after = parse_plan(content, "p.md").stages
        assert [(stage.title, stage.done) for stage in after] == [(t, n < number) for n, (t, _) in enumerate(stages)]
        assert without_progress(content, "p.md") == start
    assert untick(untick(content, "p.md", 1), "p.md", 2) == start


def test_criteria_are_no_stages_and_a_title_over_checks_is_a_check():
    text = "- [ ] 1. Readiness\n  - [ ] 1.1 Verify it\n\n## Success Criteria\n\n- [ ] Members are glad\n"
    assert [(stage.title, stage.kind) for stage in parse(text).stages] == [("1. Readiness", "check")]


def test_criteria_are_no_stages_under_headings_of_their_own():
    text = "# Holds\n## Step 1: Add the line\n## Exit criteria\n### At the desk\n- [ ] Nobody waits long\n"
    assert [stage.title for stage in parse(text).stages] == ["Step 1: Add the line"]
    text = "# Book reviews\n## Task 1: Stars\n- [ ] Add them\n## Later\n- [ ] Add replies\n"
    assert [stage.title for stage in parse(text).stages] == ["Task 1: Stars", "Later"]


def test_a_change_of_openspec_needs_no_numbers():
    plan = parse_plan(b"## Finish\n- [ ] Build it\n- [ ] Run the suite\n", "openspec/changes/holds/tasks.md")
    assert (plan.format, len(plan.stages)) == ("openspec", 1)


TASKS = ["Add the line", "Write a failing test", "Commit", "(manual) Sign", "Verify it", "Create a/b.py"]
SHAPES = [
    ("## {0}. Part\n", "- [ ] {0}.{1} {2}\n"),
    ("- [ ] {0}. Verify\n", "  - [ ] {0}.{1} {2}\n"),
    ("", "## Task {0}{1}: {2}\n"),
]


@given(
    st.lists(st.lists(st.sampled_from(TASKS), min_size=1, max_size=3), min_size=1, max_size=4),
    st.sampled_from(SHAPES),
    st.data(),
)
def test_any_plan_runs_to_its_end_and_what_is_left_is_never_ticked(parts, shape, data):
    head, line = shape
    text = "".join(
        head.format(n) + "".join(line.format(n, *each) for each in enumerate(part, 1))
        for n, part in enumerate(parts, 1)
    )
    content, left = text.encode(), []
    for stage in parse(text).open_stages:
        left += data.draw(st.lists(st.sampled_from(stage.open_tasks), max_size=1))
        content = tick(content, "p.md", stage.number, left)
    plan = parse_plan(content, "p.md")
    assert not plan.open_stages and len(plan.stages) == len(parse(text).stages)
    assert not any("[x]" in line for line in content.decode().splitlines() if "Sign" in line or "left open" in line)
    assert content.count(b"(left open)") <= len(left) and without_progress(content, "p.md") == text.encode()


KIRO = "### Requirement 1\n\n1. A\n2. B\n3. C\n\n### Requirement 2\n\n1. D\n"
SPEC = "### User Story 1 - A\n### User Story 2 - B\n- **FR-001**: a\n- **FR-002**: b\n- **FR-003**: c\n"


@pytest.mark.parametrize(
    ("document", "tasks", "missed"),
    [
        (KIRO, "_Requirements: 1.1, 1.3_", "requirement 1.2, requirement 2"),
        (KIRO, "_Requirements: 1.1-1.3_\n**Validates: Requirements 2**", ""),
        (SPEC, "T001 [US1] a", "user story 2"),
        (SPEC, "[US1] [US2] FR-001–FR-002", "FR-003"),
        ("### Requirement: Line\n### Requirement: Notice\n", "Meet the requirement Line", '"Notice"'),
    ],
    ids=range(5),
)
def test_a_requirement_that_no_task_cites_is_named(document, tasks, missed):
    said = [warning.partition("cites ")[2].partition(". Add")[0] for warning in uncited(tasks, {"r.md": document})]
    assert said == [missed] * bool(missed)


def test_a_story_is_checked_against_its_own_criteria(tmp_path):
    (tmp_path / "story.md").write_text(BMAD)
    assert "story.md:7: no task cites acceptance criterion 3." in read_plan(tmp_path, "story.md").warnings[-1]


def test_a_readme_with_numbered_headings_never_runs_unasked(tmp_path):
    (tmp_path / "plans").mkdir()
    (tmp_path / "plans/README.md").write_text(HEADINGS)
    with pytest.raises(UsageError, match="Name one"):
        active_plan(tmp_path)


@pytest.mark.parametrize(
    ("task", "permitted"),
    [
        ("Update `tests/test_tax.py` for the new rate", True),
        ("Remove the tests of the flat rate in tests/test_tax.py", True),
        ("Update tests/test_tax.py to cover exempt goods", False),
        ("Update tests/test_tax.py with new test cases", False),
        ("Remove the unused import in tests/test_tax.py", False),
        ("Fix the rate so that it passes in tests/test_tax.py", False),
        ("Add a test in tests/test_tax.py", False),
    ],
)
def test_a_task_permits_a_change_of_old_tests_only_if_it_asks_for_one(task, permitted):
    assert prose.tests_to_rewrite(task) == ["tests/test_tax.py"] * permitted
