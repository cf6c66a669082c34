"""Delete what no run will need again."""

import shutil
from collections.abc import Callable
from pathlib import Path

from groundwire.foundation.errors import UsageError
from groundwire.orchestrator.runs.run import Run, run_folders


def prune_runs(root: Path, mask: Callable[[str], str], keep: int) -> None:
    """Keep the newest `keep` runs, and any older one that can still go on. Only those that can keep checkpoints."""
    jobs = set()
    for age, folder in enumerate(run_folders(root)):
        try:
            run = Run(root, folder, mask)
        except UsageError:
            continue  # It may be a newer version's.
        job = (run.info.kind, run.info.subject, run.info.branch)
        resumable = job not in jobs and run.info.kind != "skill" and (run.info.status != "green" or job[0] == "chat")
        jobs.add(job)
        if resumable or (run.info.status == "running" and not run.was_killed):
            continue
        if age >= keep:
            shutil.rmtree(folder, ignore_errors=True)
        for database in folder.glob("checkpoints.sqlite*") if folder.exists() else ():
            database.unlink(missing_ok=True)
