"""Where skills are kept."""

from pathlib import Path

BUILTIN_FOLDER = Path(__file__).with_name("builtin")
PROJECT_FOLDER = ".agents/skills"


def skill_files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("*/*") if path.name.lower() == "skill.md")


def skill_names(root: Path) -> set[str]:
    """The names alone, without reading a file."""
    return {path.parent.name for folder in (BUILTIN_FOLDER, root / PROJECT_FOLDER) for path in skill_files(folder)}
