"""The steps of a run, and the result of several."""

from groundwire.orchestrator.parallel.batch import TracksResult
from groundwire.orchestrator.track import graph
from tests.docs.reference.source import keys, values


def page():
    yield "## The cycle"
    yield values("Step", graph, "STEPS", "What happens")
    yield "## The result of `tracks --json`"
    yield keys(TracksResult)
