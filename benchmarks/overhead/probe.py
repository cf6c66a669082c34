"""Run one agent for some turns, and read its meters each time that it asks the model."""

import contextlib
import os
import re
import subprocess
import tempfile
import threading
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks.overhead.agents import QUIET
from groundwire.testing import finish
from tests.support.model_server import ModelServer

PATIENCE = 3_600


class Sample(NamedTuple):
    """`cpu` is in seconds, with every child's. `peak` is the main process's largest resident size, in bytes."""

    cpu: float
    peak: int
    request: int


def read_meters(process, request):
    cpu = 0.0
    for member in (process, *process.children(recursive=True)):
        with contextlib.suppress(psutil.Error):
            cpu += sum(member.cpu_times()[:4])
    peak = re.search(r"VmHWM:\s+(\d+) kB", Path(f"/proc/{process.pid}/status").read_text())
    return Sample(cpu, int(peak[1]) * 1024, request.size)


def measure(agent, root, steps):
    """`steps` are pairs of a reply and a text that its result must hold. Returns one sample more than steps."""
    samples, faults, done = [], [], threading.Event()

    def reply(request):
        turn = len(samples)
        samples.append(read_meters(psutil.Process(process.pid), request))
        if turn and steps[turn - 1][1] not in str(request.last):
            faults.append(f"turn {turn} gave: {request.last}")
        server.requests.clear()  # A thousand whole histories would fill the memory.
        if faults or turn == len(steps):
            done.set()
            process.kill()
            return finish()
        return steps[turn][0]

    server = ModelServer({"measured": [reply] * (len(steps) + 1)}, grounds=False)
    with server, tempfile.TemporaryDirectory() as home, Path(home, "log.txt").open("w+") as log:
        env = {"PATH": os.environ["PATH"], "HOME": home, "LANG": "C.UTF-8", "OPENAI_API_KEY": "made-up", **QUIET}
        env |= {"OPENAI_BASE_URL": server.url, "OPENAI_API_BASE": server.url}
        process = subprocess.Popen(agent.command, cwd=root, env=env, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        try:
            process.wait(PATIENCE)
        finally:
            process.kill()
        log.seek(0)
        if faults or not done.is_set():
            raise SystemExit(f"{agent.name} did not do its turns: {faults or log.read()[-2000:]}")
    return samples
