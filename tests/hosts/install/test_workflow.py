import yaml

from groundwire.hosts.install.workflow import WORKFLOW


def test_the_workflow_names_the_action_repeats_and_is_removed(ferry):
    assert "cannot run until" in ferry.run("install", "github").err
    assert not ferry.run("install", "github", "--action", "harbour/groundwire@v1").err
    assert ferry.run("install", "github", "--json").json["files"] == []
    steps = [step for job in yaml.safe_load(ferry.read(WORKFLOW))["jobs"].values() for step in job["steps"]]
    assert "harbour/groundwire@v1" in [step.get("uses") for step in steps]
    ferry.run("install", "github", "--remove")
    assert not (ferry.root / ".github").exists()


def test_an_edited_workflow_is_neither_overwritten_nor_removed(ferry):
    ferry.run("install", "github")
    ferry.write({WORKFLOW: (edited := ferry.read(WORKFLOW) + "# Ours\n")})
    for flags in (["--action", "a/b@c"], ["--remove"]):
        assert "was kept" in ferry.run("install", "github", *flags).err and ferry.read(WORKFLOW) == edited


def test_an_action_that_is_no_name_is_refused(ferry):
    assert ferry.run("install", "github", "--action", "a/b@c\nrun: x").code == 2
    assert not (ferry.root / ".github").exists()


def test_the_workflow_makes_the_environment_that_the_test_command_names(ferry):
    ferry.write({"groundwire.toml": '[gate]\ncommand = ".venv/bin/python -m pytest"\n'})
    ferry.run("install", "github")
    assert "run: python -m venv .venv && .venv/bin/pip install --editable ." in ferry.read(WORKFLOW)
