import pytest

from tests.support.notes import parsed

MADR = """\
# Labels

## Considered Options

* A queue
* A queue with cron
* Direct printing

## Decision Outcome

Chosen option: "A queue", because printers stall.

## Pros and Cons of the Options

### Direct printing

* Good, because it is simple
* Bad, because a jam blocks checkout
"""


def test_the_considered_options_minus_the_chosen_one_are_rejected_with_their_reasons():
    assert parsed(MADR)[0].rejected == "- A queue with cron\n- Direct printing: a jam blocks checkout"


@pytest.mark.parametrize(
    "text",
    [
        "## Options\n\n### Option A: Cron\n\nLate.\n\n### Option B: Queue\n\n## Decision\n\nWe adopt Option B.",
        "## Alternatives Considered\n\n| Way | Why not |\n|---|---|\n| Cron | Late |\n| Queue (chosen) | - |",
        "## Options\n\n1. Cron\n2. Queue\n\n## Decision\n\nLabels go to a queue.",
        "## Decision\n\nA queue.\n\n### Why not Cron?\n\nLate.",
        "A queue.\n\n**Rejected:** Cron",
        "## Отклонённые варианты\n\nCron",
        "## Відхилені альтернативи\n\nCron",
        "## 被否决的方案\n\nCron",
        "## Rationale and alternatives\n\n- Cron",
        "## Alternatives and trade-offs\n\n- Cron",
        "## Considered but rejected\n\n- Cron",
        "## 备选方案与权衡\n\n- Cron",
        "**Alternatives considered:**\n1. Cron\n2. Queue (chosen)",
        "**Alternatives:**\n\n| Way | Cons |\n|---|---|\n| Cron | Late |",
    ],
)
def test_rejected_options_are_found_wherever_they_are_kept(text):
    rejected = parsed(f"# Labels\n\n{text}")[0].rejected
    assert "Cron" in rejected and "queue" not in rejected.lower()


def test_no_option_is_called_rejected_when_the_choice_cannot_be_told():
    assert parsed("# Labels\n\n## Options\n\n- Cron\n- Queue\n\n## Decision\n\nThe faster one.")[0].rejected == ""


@pytest.mark.parametrize("heading", ["Invariants", "3. Key invariants:", "Инварианты", "Інваріанти", "不变量"])
def test_an_invariants_section_makes_a_note_critical(heading):
    note, _ = parsed(f"# T\n\n## {heading}\n\nOne.\n\n### Stock\n\nTwo.\n\n## Links\n\nThree.")
    assert note.critical and "Two." in note.invariants and "Three." not in note.invariants


def test_an_unfilled_template_states_nothing():
    assert not parsed("## Invariants\n\n<!-- What must stay true. -->\n")[0].critical


@pytest.mark.parametrize("label", ["**Invariants**\n", "**Invariants:**", "Invariants:"])
def test_a_label_over_a_list_counts_as_a_heading(label):
    note = parsed(f"# T\n\n{label}\n- Ink is\n  black.\n- Paper is white.\n\nOther words.\n")[0]
    assert note.invariants == "- Ink is\n  black.\n- Paper is white."


@pytest.mark.parametrize(
    "text",
    [
        "| Way | Cons |\n|---|---|\n| Cron | Late |\n| ✅ Queue | More parts |",
        "### Cron (NOT SELECTED)\n\nLate.\n\n### Queue SELECTED\n\nPrompt.",
        "### Cron\n\n**Verdict**: Rejected\n\n### Queue\n\n**Verdict**: Accepted",
        "1. **Cron** — поздно.\n2. **Queue** — быстро, **выбрано**.",
        "- Cron\n- Queue（采纳）",
        "### Queue\n\nPrompt.\n\n### Cron\n\nLate.\n\n## Decision\n\nLabels go to a queue. Cron is late.",
    ],
)
def test_the_winner_among_the_alternatives_is_not_called_rejected(text):
    rejected = parsed(f"# Labels\n\n## Alternatives\n\n{text}")[0].rejected
    assert "Cron" in rejected and "Queue" not in rejected


def test_an_alternative_that_the_decision_names_as_a_contrast_stays_rejected():
    text = "# Labels\n\n## Alternatives\n\n- Cron\n- Fax\n\n## Decision\n\nA queue instead of cron."
    assert parsed(text)[0].rejected == "- Cron\n- Fax"


@pytest.mark.parametrize(
    "text",
    [
        "- **Cron.** Rejected: it is late.\n- **Queue.** Jobs that are rejected come back.",
        "- Cron — отклонено.\n- Queue",
        "### ❌ Cron\n\nLate.\n\n### Queue\n\n- ❌ More parts",
    ],
)
def test_an_option_that_says_it_lost_is_rejected_though_the_choice_cannot_be_told(text):
    rejected = parsed(f"# Labels\n\n## Considered options\n\n{text}")[0].rejected
    assert "Cron" in rejected and "Queue" not in rejected


@pytest.mark.parametrize(
    ("table", "rejected"),
    [
        ("| # | Way | Cons | Pros |\n|-|-|-|-|\n| 1 | Cron | Late | Easy |", "- 1. Cron: Late"),
        ("| Way | Cons | Verdict |\n|-|-|-|\n| Cron | Late | Rejected |\n| Queue | Big | Chosen |", "- Cron: Late"),
        ("| Criterion | Cron | Queue (chosen) |\n|-|-|-|\n| Speed | Low | High |", "- Cron"),
    ],
)
def test_a_table_of_options_is_read_by_its_headings(table, rejected):
    assert parsed(f"# Labels\n\n## Alternatives\n\n{table}")[0].rejected == rejected


def test_a_column_of_reasons_for_rejecting_marks_its_rows_as_lost():
    text = "# Labels\n\n## Options\n\n| Way | Rejected because |\n|-|-|\n| Cron | Late |\n| Queue | — |"
    assert parsed(text)[0].rejected == "- Cron: Late"


@pytest.mark.parametrize("label", ["", "Option A: "])
def test_the_points_under_a_bold_name_are_not_options(label):
    cron = f"**{label}Cron**\n\n- Easy\n\n**Cons:**\n- Late"
    queue = f"**{label.replace('A', 'B')}Queue** (chosen)\n\n- Fast\n- Big"
    assert parsed(f"# Labels\n\n## Alternatives\n\n{cron}\n\n{queue}")[0].rejected == f"- {label}Cron: Late"


def test_a_reason_that_is_wrapped_is_kept_whole():
    text = "# Labels\n\n## Alternatives\n\n### Cron\n\nEasy. Rejected because it\nruns late.\n\nOther words."
    assert parsed(text)[0].rejected == "- Cron: it runs late."
