from groundwire.orchestrator.runs.pruning import prune_runs
from groundwire.orchestrator.runs.run import Run, RunInfo, run_folders


def test_old_runs_go_unless_they_can_still_go_on(tmp_path):
    history = [("a", "blocked"), ("b", "defect"), ("b", "green"), ("c", "green"), ("d", "green")]
    for number, (subject, status) in enumerate(history):
        run = Run.create(tmp_path, RunInfo(kind="plan", subject=subject, status=status), str)
        (run.folder / "checkpoints.sqlite").touch()
        run.folder.rename(run.folder.with_name(str(number)))
    prune_runs(tmp_path, str, keep=2)
    left = {folder.name: (folder / "checkpoints.sqlite").exists() for folder in run_folders(tmp_path)}
    assert left == {"4": False, "3": False, "0": True}
