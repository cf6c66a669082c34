"""What all the contexts of one run share, and the tools that each is given."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from groundwire.foundation.errors import UsageError
from groundwire.foundation.globs import literal
from groundwire.memory.usage import Event, record_use
from groundwire.modes.channel import Channel
from groundwire.modes.mode import Mode, load_modes
from groundwire.modes.permissions import Permissions
from groundwire.orchestrator.project import Project
from groundwire.orchestrator.providers.models import Models
from groundwire.orchestrator.runs.budget import Budget
from groundwire.orchestrator.runs.events import NotesShown
from groundwire.orchestrator.runs.run import Run
from groundwire.orchestrator.runs.tree_mark import TreeMark
from groundwire.orchestrator.settings import SETTINGS_FILE
from groundwire.skills.grounding import Grounded, Grounding, Trigger
from groundwire.skills.loader import Skill, load_skills
from groundwire.skills.places import PROJECT_FOLDER
from groundwire.skills.rules import read_rules
from groundwire.skills.tools.workspace_tools import WorkspaceTools
from groundwire.skills.workspace.commands import CommandRunner
from groundwire.skills.workspace.files import Files
from groundwire.skills.workspace.shell import Shell


@dataclass(frozen=True)
class Crew:
    """The skills, modes and models of a project, checked before anything is changed."""

    skills: dict[str, Skill]
    modes: dict[str, Mode]
    models: Models
    warnings: tuple[str, ...]

    @classmethod
    def gather(cls, project: Project, needed: Sequence[str], models: Models | None = None) -> "Crew":
        warnings: list[str] = []
        skills, modes = load_skills(project.root, warnings.append), load_modes(project.root)
        for skill in skills.values():
            if skill.name in needed and skill.mode not in modes:
                where = f"{PROJECT_FOLDER}/{skill.name}/SKILL.md"
                raise UsageError(f"{where}: there is no mode `{skill.mode}`. The modes are: {', '.join(modes)}.")
        models = models or Models(project.settings.models)
        models.require(needed)
        if project.settings.limits.money:
            _require_prices(models, needed)
        read_rules(project.root)
        return cls(skills, modes, models, tuple(warnings))


def _require_prices(models: Models, skills: Sequence[str]) -> None:
    for skill in skills:
        if not (spec := models.spec(skill)) or not spec.prices:
            raise UsageError(
                f"{SETTINGS_FILE}: `limits.money` is set, but the model of `{skill}` has no `prices`, "
                "so its spending could not be counted. Give it prices, or remove the limit."
            )


@dataclass
class Session:
    """`cut_off` names the files that a command had changed when a kill ended the run's last process."""

    project: Project
    crew: Crew
    run: Run
    cut_off: Sequence[str] = ()

    @cached_property
    def budget(self) -> Budget:
        return Budget(self.project.settings.limits, self.run.events())

    @cached_property
    def mark(self) -> TreeMark:
        return TreeMark(self.project.git, self.run.folder)

    @cached_property
    def runner(self) -> CommandRunner:
        return CommandRunner(self.project.root, self.project.settings.sandbox, self.project.mask)

    def permissions(self, mode: Mode, *, granted: Sequence[str] = (), plan: str = "") -> Permissions:
        settings = self.project.settings
        protected = [*settings.memory.sources, *([literal(plan)] if plan else [])]
        hidden = (*settings.workspace.hidden, *settings.gate.holdout)
        return Permissions(mode, protected=protected, hidden=hidden, granted=granted)

    def grounding(self, skill: str, state: Grounded) -> Grounding:
        def report(trigger: Trigger, ids: Sequence[str]) -> None:
            self.run.emit(NotesShown(skill, trigger, list(ids)))
            use: Event = "applied" if trigger == "acknowledged" else "shown"
            record_use(self.project.root, ids, use, self.run.id, self.run.info.subject)

        return Grounding(self.project.library, state, report)

    def workspace(
        self, permissions: Permissions, grounding: Grounding, folder: Path, channel: Channel | None
    ) -> WorkspaceTools:
        root, seconds = self.project.root, self.project.settings.limits.command_seconds
        files = Files(root, permissions, self.project.mask)
        shell = Shell(root, permissions, self.runner, folder, seconds)
        return WorkspaceTools(files, shell, grounding, channel, self.cut_off)
