"""Any command that writes `{junit}`: the names that projects share, and those of runners with no file of their own."""

from groundwire.verdicts.runners.runner import Runner


class Generic(Runner):
    """Any other runner can write JUnit XML to `{junit}`, to files beside it such as `{junit}.2`, or into a folder of
    that name. That includes AVA, tap, Playwright, Bun, Deno, Vitest started through its API, and wrappers that pick
    their own `go`. The gate does not check such a runner's honesty, or gut the changed functions.

    A known runner may be given `{junit}` too, as in `pytest --junitxml={junit}`.
    """

    tests = (
        *("test/", "tests/", "/testing/", "testdata/", "test_data/", "/fixtures/", "/golden/"),
        *("*.test.*", "*.spec.*", "*_spec.rb", "*.snap", "*.golden"),
    )
    sources = (".rb", ".sh")
    variables = ("PATH", "CI", "TZ", "LANG")
    refusals = (r"(?:\S+ test: )?\S*sh: (?:(?:line )?\d+: )?\S+: (?:command )?not found", r"make: \S+: No such file")


RUNNER = Generic()
