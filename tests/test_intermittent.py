import asyncio
import itertools
import json
import random
import subprocess

import pytest
from support import deice, script

from deice.journey.intermittent import Repetition, examine
from deice.journey.script import repro_script
from deice.model import Case, Check, Failure, Findings, Options, Progress, Rate, Step, Trial, Verdict
from deice.oracles.odds import runs_for
from deice.oracles.repeats import Tally, Unsteady, Watchful
from deice.store import write_files


def case_of(text):
    return Case({"a": str(text).encode()}, (Step(("true",)),), Check("script"))


class Coin:
    """Fails at a rate that depends on the case."""

    def __init__(self, rate_of):
        self.rate_of, self.random, self.runs = rate_of, random.Random(1), 0

    async def __call__(self, case):
        self.runs += 1
        return Trial(Verdict.SAME if self.random.random() < self.rate_of(case) else Verdict.PASS, seconds=1)


def every(period, counter, at=0):
    """A shell condition that holds on one run in `period`."""
    return f'{{ echo >>"{counter}"; [ $(($(wc -l <"{counter}") % {period})) = {at} ]; }}'


@pytest.mark.parametrize("rate", [0.05, 0.2, 0.9])
def test_the_sequential_test_keeps_the_rate_and_refuses_a_sunken_one(rate):
    async def accepted(actual):
        confirm = Tally(Coin(lambda case: actual)).confirm(rate)
        return sum([(await confirm(case_of(number))).same for number in range(200)])

    assert asyncio.run(accepted(rate)) >= 195
    assert asyncio.run(accepted(rate / 5)) <= 12


@pytest.mark.parametrize("rate", [0.01, 0.13, 0.5, 0.95])
def test_a_believable_pass_holds_at_half_the_measured_rate(rate):
    assert (1 - rate / 2) ** runs_for(rate) <= 0.01


def test_a_steady_failure_pays_four_runs_in_a_thousand_and_a_lucky_one_is_noticed():
    async def runs(rate):
        coin = Coin(lambda case: rate if case == case_of("known") else 0)
        watchful = Watchful(coin, case_of("known"))
        for number in range(1000):
            await watchful(case_of(number))
        return coin.runs

    assert asyncio.run(runs(1)) == 1004
    with pytest.raises(Unsteady):
        asyncio.run(runs(0.2))


def test_a_reduction_goes_back_to_where_the_rate_had_not_sunk():
    history, starts = [case_of("large")], []
    repetition = Repetition(Coin(lambda case: case.files["a"] != b"rare"), history[0], Progress())

    async def work():
        starts.append(history[-1])
        history.extend([case_of("middle"), case_of("rare")] if len(starts) == 1 else [])

    asyncio.run(repetition.persist(work, history, history.append))
    assert starts == [case_of("large"), case_of("middle")]


def test_a_crash_whose_stack_wanders_is_intermittent_and_not_gone():
    elsewhere = Trial(Verdict.DIFFERENT, Failure("swift", "signal", True, "SIGSEGV"))
    trials = itertools.cycle([elsewhere, elsewhere, elsewhere, Trial(Verdict.SAME)])

    async def oracle(case):
        return next(trials)

    repetition = Repetition(oracle, case_of("bug"), Progress())
    assert asyncio.run(repetition.first()).same and 0.2 < repetition.rate < 0.3


def test_a_steadier_is_found_and_makes_one_run_enough():
    coin = Coin(lambda case: 1 if "GLIBC_TUNABLES" in case.steps[0].env and case.files["a"] == b"bug" else 0)
    repetition = Repetition(coin, case_of("bug"), Progress())
    repetition.rate = 0.1
    test = asyncio.run(repetition.steadied(case_of("bug")))
    before = coin.runs
    assert not asyncio.run(test(case_of("other"))).same and coin.runs == before + 1


@pytest.mark.parametrize("at", [0, 1], ids=["first run passes", "first run fails"])
def test_a_drop_in_script_behind_a_coin(tmp_path, at):
    (tmp_path / "in.txt").write_text("".join(f"line{number}\n" for number in range(30)))
    test = script(tmp_path / "test", f"{every(5, tmp_path / 'count', at)} && grep -qw line17 in.txt")
    findings = json.loads(deice("reduce", "--json", "--jobs", 1, test, "in.txt", cwd=tmp_path).stdout)
    assert (tmp_path / "in.txt").read_text().strip() == "line17"
    assert 0.15 < findings["rate"]["failures"] / findings["rate"]["runs"] < 0.25


@pytest.mark.parametrize(("where", "stage"), [("before", "step 2 (sh)"), ("inside", "sh")])
def test_the_stage_that_varies_is_named(tmp_path, where, stage):
    coin = every(6, tmp_path / "count")
    write = f"if {coin}; then echo odd; else echo even; fi >middle" if where == "before" else "echo even >middle"
    fail = "grep -q odd middle" if where == "before" else coin
    commands = ["echo $$ >noise", write, f"if {fail}; then echo 'a:1: error: no such type'; exit 1; fi"]
    failure = Failure("unknown", "rejects-valid", True, "no such type")
    case = Case({"a": b""}, tuple(Step(("sh", "-c", text)) for text in commands), Check("match", "such type"), failure)

    case, findings, files = asyncio.run(examine(case, Findings(rate=Rate(1, 6)), Options()))
    assert (findings.variation.where, findings.variation.stage) == (where, stage)
    assert (b"-even\n+odd" in files[findings.variation.diff]) == (where == "before")
    assert files["variation/passing/middle"] == b"even\n"

    write_files(tmp_path, {**repro_script(case), "reduced/a": b""})
    assert subprocess.run(["sh", tmp_path / "repro.sh"], capture_output=True).returncode == 0


def test_run_finds_out_by_itself(tmp_path):
    (tmp_path / "a.c").write_text("int f(void) { return 1; }\nint bad = nothing;\n")
    crashes = f'{every(3, tmp_path / "count")} && grep -q nothing "$0" && kill -SEGV $$; true'
    result = deice("run", "--json", "--jobs", 1, "--out", "case", "--", "sh", "-c", crashes, "a.c", cwd=tmp_path)
    rate = json.loads(result.stdout)["rate"]
    assert 0.25 < rate["failures"] / rate["runs"] < 0.4 and "intermittent" in result.stderr
    assert (tmp_path / "case/reduced/a.c").read_text().strip(" ;\n") == "nothing"
    assert deice("replay", tmp_path / "case").returncode == 0
