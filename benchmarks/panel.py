"""Time the panel's pages on a generated vault: python -m benchmarks.panel [--notes N]

Times are CPU seconds for a whole request, made in this process. Each includes the scan for changed files.
"""

import gc
import tempfile
import time
from argparse import ArgumentParser
from pathlib import Path
from statistics import median

from starlette.testclient import TestClient

from benchmarks.memory_scale import write_vault
from groundwire.cli.main import GC_THRESHOLDS
from groundwire.orchestrator.project import Project
from groundwire.panel.guard import Access
from groundwire.panel.server import create_app

REPEATS = 3
WORDS = 200


def seconds(client: TestClient, address: str) -> float:
    started = time.process_time()
    client.get(address).raise_for_status()
    return time.process_time() - started


def measure(root: Path, notes: int) -> None:
    sample, access = write_vault(root, notes, WORDS)[0], Access(8000, "benchmark")
    client = TestClient(create_app(Project.find(root), access), base_url="http://127.0.0.1:8000")
    print(f"{'first page, building the index':<34}{seconds(client, access.address):8.3f} s")
    pages = {
        "memory, first page": "/",
        "memory, last page": f"/?page={notes}",
        "search": f"/?q={sample.title}",
        "a note": f"/notes/{sample.id}",
        "review": "/review",
        "health": "/health",
        "health, paging one audit": "/health?audit=1&page=2",
    }
    for name, address in pages.items():
        print(f"{name:<34}{median(seconds(client, access.home + address) for _ in range(REPEATS)):8.3f} s")


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--notes", type=int, default=10_000)
    gc.set_threshold(*GC_THRESHOLDS)  # as under `groundwire ui`
    with tempfile.TemporaryDirectory() as folder:
        measure(Path(folder), parser.parse_args().notes)
