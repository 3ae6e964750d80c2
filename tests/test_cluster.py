"""Tests on a real Dask scheduler and real workers, all on loopback."""

import asyncio
import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager

import psutil
import pytest
from small_bugs import MASK, MASK_FLAGS, ROTATE, captured, staged
from support import DEICE, deice, needs, script

from deice.bugs.add import add_bugs
from deice.bugs.retest import retest_bugs
from deice.journey.cluster import on_cluster
from deice.journey.common import jobs_of
from deice.model import BadInput, Case, Check, Options, Progress, Step, Verdict
from deice.model.case import PROGRAM
from deice.oracles import LocalOracle
from deice.oracles.compare import Comparer

pytest.importorskip("distributed")

SERVER = """
import asyncio, sys, distributed
async def serve():
    local = {"host": "127.0.0.1", "dashboard_address": None}
    if sys.argv[1:]:
        server = distributed.Worker(sys.argv[1], nthreads=1, **local)
    else:
        server = distributed.Scheduler(port=0, **local | {"dashboard_address": "127.0.0.1:0"})
    async with server:
        print(server.address, flush=True)
        await server.finished()
asyncio.run(serve())
"""


class Notes(Progress):
    def __init__(self):
        self.text = ""

    def note(self, text):
        self.text += f"{text}\n"


@contextmanager
def server(folder, name, *scheduler):
    """A worker finds programs in a folder of its own name first, as if it were another machine."""
    (folder / name).mkdir()
    env = os.environ | {"WORKER": name, "PATH": f"{folder / name}:{os.environ['PATH']}", "TMPDIR": str(folder)}
    command = [sys.executable, "-c", SERVER, *scheduler]
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        try:
            yield process, process.stdout.readline().strip()
        finally:
            process.kill()


@pytest.fixture(scope="module")
def machines(tmp_path_factory):
    return tmp_path_factory.mktemp("machines")


@pytest.fixture(scope="module")
def address(machines):
    """A scheduler with one worker, `steady`."""
    with server(machines, "scheduler") as (_, address), server(machines, "steady", address):
        yield address


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def run_once(*argv, check="crash", files=None):
    return asyncio.run(LocalOracle(Progress())(Case(files or {"a": b""}, (Step(argv),), Check(check))))


@needs("clang-13")
def test_a_reduction_survives_the_loss_of_a_worker(tmp_path, machines, address):
    calls = tmp_path / "calls"
    compiler = script(tmp_path / "clang", f'[ "$1" = --version ] || echo "$WORKER" >>{calls}; exec clang-13 "$@"')
    source = "".join(f"int spare{number}() {{ return {number}; }}\n" for number in range(20)) + MASK
    case = captured(tmp_path, "mask.c", source, [compiler, *MASK_FLAGS])
    before = json.loads(deice("replay", case, "--runs", 1, "--json").stdout)["failure"]
    command = [*DEICE, "reduce", case, "--scheduler", address, "--json"]
    with (
        server(machines, "doomed", address) as (doomed, _),
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as reduction,
    ):
        wait_for(lambda: calls.read_text().count("doomed") >= 3)
        doomed.kill()
        output, notes = reduction.communicate()
    assert reduction.returncode == 0 and "Traceback" not in notes, notes
    assert "2 workers" in notes and "is gone" in notes and "on this machine" not in notes
    assert json.loads(output)["failure"] == before
    assert json.loads(output)["reduced"]["tokens"] < 25
    assert subprocess.run([case / "repro.sh"], capture_output=True).returncode == 0


def test_a_worker_with_another_compiler_gives_no_verdict(tmp_path, machines, address, monkeypatch):
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    script(tmp_path / "clang-99", "kill -SEGV $$")
    script(machines / "steady" / "clang-99", "exit 0")
    test, notes = script(tmp_path / "test", "! clang-99 a"), Notes()
    with on_cluster(address, notes):
        assert run_once("clang-99").verdict is Verdict.SAME
        assert run_once("/bin/sh", "-c", str(test), check="script").verdict is Verdict.SAME
    assert "clang-99 differs" in notes.text and "on this machine" in notes.text


def test_a_script_and_its_files_reach_a_worker_that_has_forgotten_them(tmp_path, address):
    from distributed import Client

    test = script(tmp_path / "my test", 'echo "$WORKER"; cat a b/c')
    with on_cluster(address), Client(address, set_as_default=False) as client:
        assert jobs_of(Options()) == 1
        for text in ("1", "2", "2"):
            trial = run_once("/bin/sh", "-c", f"'{test}'", check="script", files={"a": text.encode(), "b/c": b"same"})
            assert trial.log == f"steady\n{text}same"
            if text == "2":
                client.run(exec, "from deice.journey.cluster import worker; worker._cache.clear()", {})


def test_cancelling_a_test_ends_it_on_the_worker(tmp_path, address):
    pid = tmp_path / "pid"
    case = Case(
        {"a": b""}, (Step((str(script(tmp_path / "slow", f"echo $$ >{pid}; exec sleep 600")),)),), Check("crash")
    )

    async def cancel():
        test = asyncio.ensure_future(LocalOracle(Progress())(case))
        await asyncio.to_thread(wait_for, lambda: pid.exists() and pid.read_text())
        test.cancel()

    with on_cluster(address):
        asyncio.run(cancel())
        wait_for(lambda: not psutil.pid_exists(int(pid.read_text())))


@needs("gcc-12")
def test_a_wrong_result_is_built_and_run_on_a_worker(tmp_path, address):
    compiler = script(tmp_path / "gcc", f'echo "$WORKER" >>{tmp_path}/calls; exec gcc-12 "$@"')
    case = Case({"a.c": ROTATE.encode()}, (Step((str(compiler), "-O2", "a.c", "-o", PROGRAM)),), Check("wrong-result"))
    comparer, notes = Comparer(lambda case: [Step((str(compiler), "a.c", "-o", PROGRAM))], Progress()), Notes()
    with on_cluster(address, notes):
        assert asyncio.run(comparer(case)).verdict is Verdict.SAME
    assert "steady" in (tmp_path / "calls").read_text() and "on this machine" not in notes.text


def test_bugs_are_retested_on_the_workers(tmp_path, address):
    add_bugs([staged(tmp_path, "a.txt", "text\n")], tmp_path / "db")
    script(tmp_path / "tool", '[ "$WORKER" = steady ] || kill -SEGV $$')
    with on_cluster(address):
        assert retest_bugs(tmp_path / "db", runs=1)[0].verdict == "pass"


def test_a_missing_scheduler_or_extra_is_one_clear_error(monkeypatch):
    with pytest.raises(BadInput, match="cannot reach a Dask scheduler"), ExitStack() as stack:
        stack.enter_context(on_cluster("nonsense://127.0.0.1"))
    monkeypatch.delitem(sys.modules, "deice.journey.cluster.client")
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(BadInput, match=r"deice\[cluster\]"), ExitStack() as stack:
        stack.enter_context(on_cluster("tcp://127.0.0.1:1"))
