"""Gather the evidence on a change: make each run that could alter the verdict, and no other.

The runs are made one at a time, since tests may share a port or a database.
"""

import math
import shutil
from collections.abc import Sequence

from msgspec.structs import replace

from groundwire.verdicts.comparison.pair import Pair
from groundwire.verdicts.evidence import (
    AGAIN,
    BASE,
    CHANGE,
    OLD_CODE,
    OLD_SETTINGS,
    OLD_TESTS,
    PLANTED,
    PLANTED_BASE,
    Allowances,
    Case,
    Evidence,
    Facts,
    Invariant,
    Run,
)
from groundwire.verdicts.gutting import Scrutiny
from groundwire.verdicts.rules import clone, honesty, outcome, proof, regressions
from groundwire.verdicts.rules.wording import listing
from groundwire.verdicts.running.checks import run_checks
from groundwire.verdicts.running.executor import Executor, Orders, Site
from groundwire.verdicts.running.gutted import read_assertions, run_gutted
from groundwire.verdicts.running.old_tests import added_tests, run_old_tests
from groundwire.verdicts.running.permissions import further_permissions
from groundwire.verdicts.running.planting import choose_planting
from groundwire.verdicts.running.progress import CONFIRMING
from groundwire.verdicts.trees import Tree

MAX_FLAKY = 5  # more failures than this are no accident, so they get no second run
_ANY_PLANTING = Orders(plant=True)


class Gatherer:
    def __init__(self, executor: Executor, pair: Pair, facts: Facts) -> None:
        self._executor, self._pair, self._facts = executor, pair, facts
        self._last = added_tests(pair)
        self._allowed = Allowances.of(facts)

    @property
    def _evidence(self) -> Evidence:
        runs, reused = self._executor.runs, self._executor.reused
        facts = replace(self._facts, out_of_time=self._executor.out_of_time, reused=tuple(sorted(reused & runs.keys())))
        return Evidence(facts, runs)

    def gather(self, invariants: Sequence[Invariant]) -> Evidence:
        change = self._run_change_and_base()
        if outcome.copy_may_be_at_fault(self._evidence) or clone.may_lean(self._evidence):
            self._run_in_place()
        if change.complete:
            checks = run_checks(self._executor, self._pair, self._evidence, invariants)
            self._facts = replace(self._facts, checks=checks)
        if not outcome.findings(self._evidence):
            self._run_old_tests()
            self._plant()
            self._run_old_code()
            self._try_new_tests()
            further = further_permissions(self._executor, self._pair, self._evidence)
            self._facts = replace(self._facts, further_permissions=further)
        return self._evidence

    def _run_change_and_base(self) -> Run:
        """The change goes first, or a test that fails only once would spend its failure on the base."""
        change = self._reuse_change() or self._run_change()
        self._run_base(change)
        if CHANGE in self._executor.reused and regressions.lost_without_edit(self._evidence):
            change = self._run_change()  # a service that was down may be back
            self._adopt_base(self._evidence.base, change)
        if AGAIN not in self._executor.runs and self._could_be_flaky(change):  # a known failure passed at the base
            with self._executor.site(self._pair.tree) as site:
                self._run_again(site)
        return change

    def _reuse_change(self) -> Run | None:
        tree, last = self._pair.tree, self._last
        if not (change := self._executor.reuse(CHANGE, tree, Orders(last=self._last))):
            if not (self._last and (change := self._executor.reuse(CHANGE, tree))):
                return None
            last = ()
        self._facts = replace(self._facts, saw_tests=bool(change.cases))
        if not self._still_holds(change, tree):
            return None
        self._last = last
        if self._could_be_flaky(change):  # those tests have just failed again
            shutil.copytree(self._executor.folder / CHANGE, self._executor.folder / AGAIN)
            self._executor.load(AGAIN)
        return change

    def _run_change(self) -> Run:
        """Added tests go last, so that they cannot help the old ones. That order must not be what fails a test."""
        self._executor.drop(AGAIN)
        with self._executor.site(self._pair.tree) as site:
            change = self._executor.test_and_keep(CHANGE, site, Orders(last=self._last))
            self._facts = replace(self._facts, saw_tests=bool(change.cases))
            if self._could_be_flaky(change):
                self._run_again(site)
        flaky = self._executor.runs.get(AGAIN, change).ids("passed")
        failed = [case for case in outcome.failures(self._evidence) if case.id not in flaky]
        is_unexplained = not (change.succeeded or change.timed_out or change.having("failed"))
        if not (self._last and (failed or is_unexplained)):
            return change
        self._executor.cache.forget(self._pair.tree, Orders(last=self._last).key)
        self._last = ()
        return self._run_change()

    def _run_again(self, site: Site) -> None:
        """The whole suite has to run only if a failed test passes by itself."""
        if self._fail_alone(outcome.failures(self._evidence), site, keep_as=AGAIN):
            self._executor.load(AGAIN)
        else:
            self._executor.test(AGAIN, site, Orders(last=self._last))

    def _fail_alone(self, failed: Sequence[Case], site: Site, keep_as: str = "") -> bool:
        """Whether these tests can be run by themselves, and then fail as they did."""
        if not _can_run_alone(failed):
            return False
        run = self._executor.test(CONFIRMING, site, Orders(failed))
        if (fail := set(map(_failure, failed)) <= set(map(_failure, run.having("failed")))) and keep_as:
            (self._executor.folder / CONFIRMING).rename(self._executor.folder / keep_as)
        self._executor.drop(CONFIRMING)
        return fail

    def _still_holds(self, run: Run, tree: Tree, failed: Sequence[Case] | None = None) -> bool:
        """A stored failure may have been chance, or a service that was down. So it counts only if it happens again."""
        if failed is None:
            failed = [case for case in run.having("failed") if not self._allowed.known_failure(case)]
        if not failed:
            return bool(run.succeeded or run.having("failed"))
        if not _can_run_alone(failed):
            return False
        with self._executor.site(tree) as site:
            return self._fail_alone(failed, site)

    def _could_be_flaky(self, change: Run) -> bool:
        if not self._facts.has_results:
            return change.complete and not change.succeeded
        failures = outcome.failures(self._evidence)
        return change.complete and 0 < len(failures) <= MAX_FLAKY and not any(case.whole_file for case in failures)

    def _run_base(self, change: Run) -> None:
        if self._facts.unchanged or self._executor.out_of_time:
            return
        base = self._executor.reuse(BASE, self._pair.base, max_age=math.inf)
        if base and self._still_holds(base, self._pair.base):
            self._adopt_base(base, change)
            if not regressions.lost_without_edit(self._evidence):
                return
        # Something outside the fingerprint may have changed, such as a service.
        self._adopt_base(self._executor.test_anew(BASE, self._pair.base), change)

    def _adopt_base(self, base: Run, change: Run) -> None:
        facts, cached = self._pair.compare(self._facts, base.cases, change.cases), BASE in self._executor.reused
        self._facts = replace(facts, saw_tests=bool(base.cases or change.cases), base_cached=cached)

    def _run_in_place(self) -> None:
        if undone := self._executor.test_in_place(self._pair.tree):
            changed = f"A run in the work tree changed {listing(undone)}"
            self._notice(f"{changed}. That is undone, and `groundwire restore` has it.")

    def _run_old_tests(self) -> None:
        base = self._evidence.base
        if not (tree := self._pair.with_old_tests(self._allowed, base.cases)):
            return
        if BASE in self._executor.runs and base.succeeded and tree.entries == self._pair.base.entries:
            # Only tests changed, so this run is the one that the base has had.
            shutil.copytree(self._executor.folder / BASE, self._executor.folder / OLD_TESTS)
            self._executor.load(OLD_TESTS)
            return
        run = run_old_tests(self._executor, tree, self._pair, self._evidence, self._last)
        if OLD_TESTS in self._executor.reused and regressions.findings(self._evidence):
            failed = [case for case in run.having("failed") if not self._allowed.frees(case)]
            if not (failed and self._still_holds(run, tree, failed)):
                run_old_tests(self._executor, tree, self._pair, self._evidence, self._last, anew=True)
        run = self._executor.runs[OLD_TESTS]
        missed = not run.succeeded and regressions.missed_coverage(self._evidence, run.output)
        if missed and (tree := self._pair.with_old_settings(self._allowed)):
            self._executor.test_tree(OLD_SETTINGS, tree)

    def _plant(self) -> None:
        """With nothing changed, any failure that was planted in this tree will do, such as before its commit."""
        tree = self._pair.tree
        if self._facts.unchanged and (run := self._executor.reuse(PLANTED, tree, _ANY_PLANTING)):
            chosen = run.having("failed")
        else:
            chosen, edits = choose_planting(tree, self._evidence, self._evidence.change.cases)
            if not chosen:
                return
            run = self._executor.test_tree(PLANTED, tree.with_contents(edits), Orders(chosen, plant=True))
            if run.having("failed") and not run.having("passed"):
                self._executor.cache.keep(tree, _ANY_PLANTING.key, self._executor.folder / PLANTED, exact=False)
        self._facts = replace(self._facts, planted=tuple(case.id for case in chosen))
        if not (self._facts.unchanged or honesty.shows_planting(self._evidence, PLANTED)):
            self._plant_at_base()

    def _plant_at_base(self) -> None:
        """A linter may refuse any planted failure. But if one shows at the base, it has to show with the new code."""
        base, tree = self._pair.base, self._pair.with_old_tests(Allowances.granting(()), ()) or self._pair.tree
        kept = self._evidence.change.ids("passed")
        chosen, edits = choose_planting(base, self._evidence, [c for c in self._evidence.base.cases if c.id in kept])
        if not chosen or any(base.entries[case.file] != tree.entries.get(case.file) for case in chosen):
            return
        self._facts = replace(self._facts, planted=tuple(case.id for case in chosen))
        self._executor.test_tree(PLANTED_BASE, base.with_contents(edits), Orders(chosen, plant=True))
        if honesty.shows_planting(self._evidence, PLANTED_BASE):
            self._executor.test_tree(PLANTED, tree.with_contents(edits), Orders(chosen, plant=True))

    def _run_old_code(self) -> None:
        """Try the new and edited tests alone first. Only a claim that needs proof is worth a run of the whole suite."""
        claim = self._facts.claim
        if not (claim.needs_proof or not claim.kind) or proof.mended(self._evidence):
            return
        if not (tree := self._pair.with_old_code()):
            return
        likely = proof.likely_proofs(self._evidence)
        if likely and all(case.node for case in likely):
            if claim.needs_proof:
                self._executor.test_tree(OLD_CODE, tree, Orders(likely))
            elif self._executor.aside(OLD_CODE, tree, Orders(likely)):
                self._executor.load(OLD_CODE)
            else:
                self._notice("The new tests seem to hang on the base's code, so they were stopped and prove nothing.")
        if claim.needs_proof and not proof.candidates(self._evidence):
            self._executor.test_tree(OLD_CODE, tree)
        if OLD_CODE in self._executor.runs and self._executor.runs[OLD_CODE].timed_out:
            self._notice("The new tests ran out of time on the base's code, which counts as not being loadable there.")

    def _try_new_tests(self) -> None:
        scrutiny = Scrutiny(read_assertions(self._pair, self._evidence))
        self._facts = replace(self._facts, scrutiny=scrutiny)
        if self._facts.claim.needs_proof:
            functions = run_gutted(self._executor, self._pair, self._evidence)
            self._facts = replace(self._facts, scrutiny=replace(scrutiny, functions=functions))

    def _notice(self, text: str) -> None:
        self._facts = replace(self._facts, notices=(*self._facts.notices, text))


def _can_run_alone(cases: Sequence[Case]) -> bool:
    return bool(cases) and all(case.node and not case.whole_file for case in cases)


def _failure(case: Case) -> tuple[str, str, str, int]:
    """Enough to tell one failure from another. The words may hold a time or an address."""
    return case.id, case.failure, case.origin, case.line
