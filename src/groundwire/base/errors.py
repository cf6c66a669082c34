"""The errors that reach a user as one message and an exit code."""


class GroundwireError(Exception):
    """An expected failure. Its message names the cause, the place and the remedy."""


class UsageError(GroundwireError):
    """Bad usage, settings or input. Nothing was changed. The command line exits with 2."""


class Blocked(GroundwireError):
    """The work cannot go on without a person. The command line exits with 3."""


class Refusal(GroundwireError):
    """A model's request was not carried out. The message goes back to the model, and the run goes on."""


class NewerFormat(UsageError):
    """A stored file is left alone, since a later release wrote it."""

    def __init__(self, path: object, version: int) -> None:
        super().__init__(f"{path} has version {version}, from a newer Groundwire. Upgrade, or delete the file.")


class MissingExtra(UsageError):
    """A feature was used whose optional dependencies are not installed."""

    def __init__(self, feature: str, extra: str) -> None:
        super().__init__(
            f'{feature} needs the {extra} extra. In a clone of Groundwire, run `pip install ".[{extra}]"`, '
            f'or `pipx install --force ".[{extra}]"` if you used pipx.'
        )
