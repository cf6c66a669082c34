"""A JavaScript project's own test scripts, whichever runner they start."""

from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from groundwire.verdicts.evidence import Case
from groundwire.verdicts.runners.npm_files import Sources
from groundwire.verdicts.runners.npm_packages import MANIFEST
from groundwire.verdicts.runners.npm_sections import SECTIONS
from groundwire.verdicts.runners.npm_suites import Suites
from groundwire.verdicts.runners.runner import Environment, Layout, Loan, Runner, Suggestion

_VARIABLES = {
    # To pnpm, a copy's node_modules looks out of date. Version 11 reads the second spelling.
    "npm_config_verify_deps_before_run": "false",
    "pnpm_config_verify_deps_before_run": "false",
    "npm_config_update_notifier": "false",
    # A task runner must not replay a result, keep the probes' variables from a task, or leave a daemon.
    "TURBO_FORCE": "true",
    "TURBO_ENV_MODE": "loose",
    "TURBO_DAEMON": "false",
    "NX_SKIP_NX_CACHE": "true",
    "NX_DAEMON": "false",
    "WIREIT_CACHE": "none",
}
_BUILD_RECORDS = ("tsconfig.tsbuildinfo", "tsconfig.build.tsbuildinfo", ".tsbuildinfo")


class Packages(Environment):
    """A copy borrows the packages that the person installed, so no package manager may install them again."""

    def lend(self, copy: Path, paths: Collection[str], scratch: Path) -> Loan:
        return Loan(_VARIABLES if any(path.endswith(MANIFEST) for path in paths) else {})

    def in_place(self, scratch: Path) -> dict[str, str]:
        return dict(_VARIABLES)


class Npm(Runner):
    """By default, the suite is the package's `test` script, run by npm, pnpm or Yarn. The gate turns off watch mode and
    the caches of Turbo and Nx. A helper counts as a test file only if no product code imports it, and it uses a test
    library or has a name such as `test-utils`. List other helpers in `gate.tests`.
    """

    name = "npm"
    sections = SECTIONS
    # These say that a task is done, or that files are built which a copy may not get.
    build_folders = ((".wireit", MANIFEST), (".turbo", MANIFEST), *((name, name) for name in _BUILD_RECORDS))
    programs = ("npm", "pnpm", "yarn")
    environment = Packages
    refusals = (
        r"\[?ERR_PNPM_(?!RECURSIVE_(?:RUN|EXEC)_FIRST_FAIL|RECURSIVE_FAIL)",
        r"\[?ERROR\]?\s.*(?:pnpm|This project is configured to use)",
        r"npm (?:error|ERR!) (?:code (?:EBAD|ENOTCACHED)|npx canceled|could not determine executable)",
        r"(?:Internal |Usage )?Error: (?:Cannot find matching keyid|.*(?:corepack|node_modules state file))",
        r"This project is configured to use |error This project's package.json defines|error .*The engine ",
        r"\S*node: (?:bad option|.* is not allowed in NODE_OPTIONS)",
    )

    def suggest(self, project: Layout) -> Iterable[Suggestion]:
        return Suites(project)

    def support(self, project: Layout, paths: Collection[str]) -> Iterable[str]:
        return Sources(project).support(paths)

    def unrun(self, project: Layout, ran: Sequence[Case]) -> Iterable[tuple[str, Collection[str]]]:
        return Sources(project).unrun(ran)


RUNNER = Npm()
