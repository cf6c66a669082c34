"""The memory's numbers, and what the audit finds."""

from collections import Counter

from groundwire.memory.upkeep.audit import audit
from groundwire.memory.upkeep.stats import stats
from groundwire.orchestrator.panel.paging import Paging
from groundwire.orchestrator.panel.replies import View, Visit
from groundwire.orchestrator.project import Project


def show(project: Project, visit: Visit) -> View:
    library = project.library
    library.refresh()
    findings = audit(library)
    chosen = [finding for finding in findings if visit.query.get("kind", "") in ("", finding.kind)]
    paging = Paging.of(visit.query.get("page", ""), len(chosen))
    values = {
        "stats": stats(library, findings),
        "findings": paging.cut(chosen),
        "paging": paging,
        "counts": Counter(finding.kind for finding in findings),
        "errors": sum(finding.severity == "error" for finding in findings),
    }
    return View("health.html", values)
