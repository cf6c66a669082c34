"""Kill a three-stage run at random moments, and resume it: python -m benchmarks.crashes [--kills N] [--seed N]

Each trial forks the command line, sends it SIGKILL at a moment drawn evenly from the length of an undisturbed run,
and runs the same command again. Every fourth kill is aimed instead at the moments in which a command's writes land.
That command writes many files, and deletes an ignored one that must be kept.
The model libraries are loaded before the fork, so no kill is spent on start-up.
The model is a function of its request, so it answers a repeated request the same way.
A trial passes if it ends with the undisturbed run's code and commits, repeats no request but the one in flight, and
leaves no process.
"""

import contextlib
import multiprocessing
import os
import random
import sys
import tempfile
import time
from argparse import ArgumentParser
from collections import Counter
from pathlib import Path

import psutil

from groundwire.cli.main import main as groundwire
from groundwire.skills.workspace.writes.kept import kept_files
from groundwire.testing import call, finish
from tests.support import parking
from tests.support.model_server import ModelServer
from tests.support.parking import shell, write
from tests.support.repo import Repo

PRELOADED = [
    "groundwire.orchestrator.models.openai",
    "groundwire.orchestrator.track.graph",
    "tests.support.parking",
    "tests.support.repo",
]
STAGES = ("Cap the daily fee", "Normalise number plates", "Describe the tariff")
GROUND = call("ground", notes=[{"id": "whole-hours", "consequence": "I keep rounding up."}])
WRITES = "rm -f dev.db; mkdir -p bays; for n in $(seq 400); do echo $n > bays/$n.txt; done"
COUNT = shell(f"sleep 0.2; echo once >> count.txt; {WRITES}")
RECOUNT = shell(f"echo once > count.txt; {WRITES}")
LANDING_SECONDS = 0.02
SCRIPTS = {
    STAGES[0]: [GROUND, *parking.BOTCH_CAP],
    STAGES[1]: [COUNT, *parking.ADD_PLATES],
    STAGES[2]: [write("TARIFF.md", "Two euros an hour.\n"), finish()],
}
LESSON = finish(notes=[{"title": "The cap comes after rounding", "body": "Otherwise the last hour is free."}])


def worker(request):
    """The next step of the stage's script. A step that was interrupted is made good, as a real worker would."""
    brief = request.messages[1].text
    script = next(steps for title, steps in SCRIPTS.items() if brief.startswith(f"# Task: {title}"))
    steps = [GROUND, *parking.MEND_CAP] if "## Diagnosis" in brief else script
    results = [message.text for message in request.messages if message.role == "tool"]
    step = steps[sum("was interrupted" not in text for text in results)]
    return RECOUNT if step is COUNT and results else step


def lessons(request):
    return LESSON if request.messages[1].text.startswith(f"# Task: {STAGES[0]}") else finish()


def autopilot(root):
    os.chdir(root)
    with Path(root).with_name("log.txt").open("a") as log:
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)
    sys.exit(groundwire(["autopilot"]))


class Trials:
    def __init__(self, server):
        self._server = server
        self._forks = multiprocessing.get_context("forkserver")
        self._forks.set_forkserver_preload(PRELOADED)

    def run(self, folder, kill_after=None, *, in_landing=False):
        """Returns the seconds that the first call ran, where it was killed if it was, and what the run left."""
        scripts = {"work": worker, "step-done": lessons, "diagnose": parking.LOCATED}
        for name, step in scripts.items():
            self._server.play(name, [step] * 100)
        self._server.requests.clear()
        repo = Repo(folder / "project")
        plan = parking.PLAN_HEAD + parking.CAP_STAGE + parking.PLATE_STAGE + f"- [ ] {STAGES[2]}\n"
        settings = self._server.settings(*scripts) + parking.QUICK_GATE
        base = repo.commit(parking.PARKING | {parking.PLAN: plan, "groundwire.toml": settings, ".gitignore": "*.db\n"})
        repo.write({"dev.db": "the only copy"})
        seconds, code = self._call(repo, kill_after, in_landing=in_landing)
        killed = code < 0 and ("landing" if _is_landing(repo.root) else "elsewhere")
        if killed:
            _, code = self._call(repo, None)
        return seconds, killed, self._state(repo, base, code)

    def _call(self, repo, kill_after, *, in_landing=False):
        process = self._forks.Process(target=autopilot, args=(repo.root,))
        process.start()
        began = time.monotonic()
        while in_landing and process.is_alive() and not _is_landing(repo.root):
            time.sleep(0.002)
        process.join(kill_after)
        process.kill()
        process.join()
        return time.monotonic() - began, process.exitcode

    def _state(self, repo, base, code):
        files = repo.git("ls-tree", "-r", "HEAD").splitlines()
        repeats = Counter(str(request.body) for request in self._server.requests)
        return {
            "exit code": code,
            "commits": repo.git("log", "--format=%s", f"{base}..").splitlines(),
            "code": [line for line in files if ".memory/" not in line],
            "notes": sum(".memory/" in line for line in files),
            "kept": [(file.path, file.file.read_text()) for file in kept_files(repo.root)],
            "uncommitted": repo.git("status", "--porcelain"),
            "at most the request in flight was repeated": sum(repeats.values()) - len(repeats) <= 1,
            "processes left": _processes_in(repo.root),
        }


def _is_landing(root):
    return any(root.glob(".groundwire/layers/*/landing.json"))


def _processes_in(root):
    found = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            found += [process.cmdline()] if process.cwd().startswith(str(root)) else []
    return found


def crash_trials(kills, seed):
    """Yields, for each kill, where it came and how the result differs from an undisturbed run's."""
    moments = random.Random(seed)
    with ModelServer(grounds=False) as server, tempfile.TemporaryDirectory() as scratch:
        trials = Trials(server)
        length, _, expected = trials.run(Path(scratch, "undisturbed"))
        assert expected["exit code"] == 0 and len(expected["commits"]) == len(STAGES) + 1, expected
        number = 0
        while kills:
            share, folder = moments.random(), Path(scratch, str(number := number + 1))
            aimed = kills % 4 == 0
            seconds, killed, state = trials.run(
                folder, share * (LANDING_SECONDS if aimed else length), in_landing=aimed
            )
            if not killed:  # The machine has become quicker.
                length = seconds
                continue
            kills -= 1
            differences = {key: value for key, value in state.items() if value != expected[key]}
            yield killed, differences and differences | {"log": (folder / "log.txt").read_text()[-1500:]}


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    failures = landings = 0
    for place, differences in crash_trials(arguments.kills, arguments.seed):
        failures += bool(differences)
        landings += place == "landing"
        print(f"{place}: {differences or 'same result'}", flush=True)
    print(f"{arguments.kills - failures} of {arguments.kills} killed runs resumed to the same result")
    print(f"{landings} of the kills came while a command's writes were landing")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
