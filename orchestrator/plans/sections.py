"""The part of a plan's file that is one stage, what is left to a person in it, and which parts belong together.

A box in a code fence, comment, quotation, table or heading is no task, and neither is a closing checklist or a `CHK001`
box. An optional task, `[ ]*`, runs like any other unless its stage is ticked. A ticked stage with an open subtask is
open. Another tool's tests that must fail join the stage that makes them pass.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from groundwire.orchestrator.plans import prose
from groundwire.orchestrator.plans.outline import Box, Item


@dataclass(frozen=True)
class Section:
    """A box (`head`) or a heading, with the tasks under it. `notes` are the lists beside those, such as of files.

    A section that is `joined` to another begins above its own title. Only a `foreign` one is read for its prose.
    """

    title: str
    line: int
    last_line: int
    head: Item | None
    tasks: tuple[Item, ...]
    notes: tuple[Item, ...] = ()
    joined: bool = False
    foreign: bool = False

    def boxed_items(self) -> list[tuple[Item, Box]]:
        return [(item, item.box) for task in self.tasks for item in task.walk() if item.box]

    @cached_property
    def left(self) -> list[Item]:
        """The outermost tasks that no run ticks: those for a person, and those that a worker left undone."""
        return [item for task in self.tasks for item in _left(task)] if self.foreign else []

    @cached_property
    def own(self) -> list[tuple[Item, Box]]:
        """The boxes that a run ticks. A task that is left keeps open all that is under it, and what only sums it up."""
        left = {item for task in self.left for item in task.walk()}

        def sums_up(item: Item) -> bool:
            below = [child for child in item.walk() if child.box and child is not item]
            return bool(left.intersection(below)) and not left.issuperset(below)

        return [(item, box) for item, box in self.boxed_items() if item not in left and not (left and sums_up(item))]

    @property
    def done(self) -> bool:
        """Every box of the run's is ticked. Ticking the stage's own box settles the optional tasks under it."""
        settled = bool(self.head and self.head.box and self.head.box.done)
        return all(box.done or (settled and box.optional) for _, box in self.own)


def _left(item: Item) -> Iterator[Item]:
    below = [found for child in item.children for found in _left(child)]
    boxed = [child for child in item.children if child.box]
    nothing_else = boxed and below == boxed and (any(c.left_open for c in boxed) or prose.act_of(item.text) == "check")
    if item.box and (item.left_open or item.for_a_person or prose.is_for_a_person(item.text) or nothing_else):
        yield item
    else:
        yield from below


def join(sections: Sequence[Section]) -> list[Section]:
    """Tests that must fail join the work that makes them pass. A mere step or a person's part joins the work before.

    No tick has a say in this, so a stage keeps its number while the plan runs.
    """
    joined: list[Section] = []
    waiting: list[Section] = []
    built = False
    for section in sections:
        if section.head is None and prose.is_for_a_person(section.title):
            for task in section.tasks:
                task.for_a_person = not (prose.files_of(task.text) or prose.act_of(task.text) in ("test", "docs"))
        texts = [item.text for item, _ in section.boxed_items()]
        is_step = prose.is_mere_step(section.title) or all(map(prose.is_mere_step, texts))
        is_aside = is_step or all(map(_is_for_a_person, section.tasks))
        if is_aside and joined and not waiting:
            joined[-1] = _merged([joined[-1], section], joined[-1])
        elif is_aside or _only_tests_first(section, texts, built=built) or (waiting and _only_checks(texts)):
            waiting.append(section)
        else:
            joined.append(_merged([*waiting, section], section))
            waiting, built = [], built or not (prose.is_groundwork(section.title) or _only_checks(texts))
    return [replace(section, foreign=True) for section in (*joined, *waiting)]


def _is_for_a_person(task: Item) -> bool:
    boxed = [child for child in task.children if child.box]
    only_theirs = boxed and prose.act_of(task.text) == "check" and all(map(_is_for_a_person, boxed))
    return bool(task.for_a_person or prose.is_for_a_person(task.text) or only_theirs)


def _only_checks(texts: Sequence[str]) -> bool:
    return all(prose.act_of(text) == "check" for text in texts)


def _only_tests_first(section: Section, texts: Sequence[str], *, built: bool) -> bool:
    """Tests that come before all the code must fail, whether or not the plan says so."""
    acts = {prose.act_of(text) for text in texts}
    lines = [item.text for part in (*section.notes, *section.tasks) for item in part.walk()]
    orders = [*texts, *filter(prose.is_order, lines)]
    files = [path for text in orders for path in prose.files_of(text)]
    steps = {prose.act_of(text) for text in lines if text.startswith("**Step")}
    if (acts | steps) & {"feature", "fix", "refactor"} or any(map(prose.is_product, files)):
        return False
    only_tests = "test" in acts and acts <= {"test", "check", "step"}
    if prose.must_fail(section.title):
        return only_tests or not acts & {"change", "docs"}
    return only_tests and (not built or any(map(prose.must_fail, texts)))


def _merged(parts: Sequence[Section], main: Section) -> Section:
    return replace(
        main,
        line=parts[0].line,
        last_line=max(part.last_line for part in parts),
        tasks=tuple(task for part in parts for task in part.tasks),
        notes=tuple(note for part in parts for note in part.notes),
        joined=main.joined or main is not parts[0],
    )
