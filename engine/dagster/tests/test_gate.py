"""The asset check, with the real Benchgate on a repository whose one benchmark sleeps."""

import logging
import os
import signal
import subprocess
import threading
from pathlib import Path

import dagster as dg
import psutil
import pytest
from definitions import TARGET
from runs import logs, wait_until
from shardframe_dagster import gate_check

BENCHGATE = os.environ.get("BENCHGATE", TARGET / "debug" / "benchgate")
# So wide a threshold that a busy machine cannot change the verdict.
QUICK = ["--budget=1s", "--threshold=50%"]


@dg.asset
def built():
    pass


@dg.asset(deps=[built])
def published():
    pass


def git(repository, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    command = ["git", *identity, "-c", "commit.gpgsign=false", *arguments]
    return subprocess.check_output(command, cwd=repository, text=True).strip()


@pytest.fixture
def repository(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    root = tmp_path / "repository"
    root.mkdir()
    (root / "benchgate.toml").write_text("commands.benchmarks.nap = 'sh nap'\n")
    (root / "nap").write_text("exec sleep 0.05\n")
    git(root, "init", "--quiet", "--initial-branch=main")
    git(root, "add", ".")
    git(root, "commit", "--quiet", "--message=Start")
    git(root, "switch", "--quiet", "--create", "change")
    return root


def commit_nap(repository, script):
    (repository / "nap").write_text(script)
    git(repository, "commit", "--quiet", "--all", "--message=Change the nap")


def gate(instance, repository, *arguments, executable=BENCHGATE, **settings):
    arguments = [*QUICK, *arguments]
    check = gate_check(built, repository, arguments=arguments, executable=executable, **settings)
    return dg.materialize([built, published, check], instance=instance, raise_on_error=False)


def was_published(run):
    return bool(run.asset_materializations_for_node("published"))


def failure(run):
    (event,) = run.get_step_failure_events()
    return event.step_failure_data.error.to_string()


def test_a_harmless_change_passes(instance, repository):
    commit_nap(repository, "exec sleep 0.05 # as before\n")
    run = gate(instance, repository)
    (check,) = run.get_asset_check_evaluations()
    assert check.passed and was_published(run)
    assert check.metadata["base"].value == git(repository, "rev-parse", "main")
    assert "nap" in Path(check.metadata["report"].value).read_text()


def test_a_regression_fails_and_stops_what_is_downstream(instance, repository):
    commit_nap(repository, "exec sleep 0.25\n")
    run = gate(instance, repository)
    (check,) = run.get_asset_check_evaluations()
    assert not check.passed and not was_published(run)
    assert check.description == "Blocked by a regression"
    assert check.metadata["verdicts"].value["regressed"] == 1
    (time,) = [row for row in check.metadata["results"].value if row["metric"] == "time"]
    assert time["name"] == "nap" and time["ratio"] > 1.5
    assert "**regressed**" in check.metadata["summary"].value
    assert any("benchgate bisect" in line for line in logs(instance, run.run_id, logging.INFO))


def test_a_crash_fails_a_check_that_need_not_block(instance, repository):
    commit_nap(repository, "exit 1\n")
    run = gate(instance, repository, blocking=False)
    (check,) = run.get_asset_check_evaluations()
    assert not check.passed and was_published(run)
    assert check.metadata["verdicts"].value == {"failed": 1}


def test_a_broken_build_fails_with_the_reason(instance, repository):
    with (repository / "benchgate.toml").open("a") as settings:
        settings.write("commands.build = 'echo no compiler >&2; false'\n")
    (check,) = gate(instance, repository).get_asset_check_evaluations()
    assert not check.passed
    assert check.description.startswith("Could not measure") and "no compiler" in check.description


@pytest.mark.parametrize(
    ("argument", "cause"),
    [("--base=nowhere", "unknown revision `nowhere`"), ("--fast", "unexpected argument '--fast'")],
)
def test_bad_usage_is_an_error_and_no_verdict(instance, repository, argument, cause):
    run = gate(instance, repository, argument)
    assert cause in failure(run)
    assert not run.get_asset_check_evaluations() and not was_published(run)


def test_what_is_missing_is_named(instance, repository):
    assert "absent is not a folder" in failure(gate(instance, repository / "absent"))
    run = gate(instance, repository, executable=repository / "unbuilt")
    assert "unbuilt` is not an executable" in failure(run)


def test_arguments_in_one_string_are_refused(repository):
    with pytest.raises(TypeError, match="`arguments` is a list"):
        gate_check(built, repository, arguments="--release")


def test_an_interrupted_run_stops_the_benchmark(instance, repository, tmp_path):
    pid_file = tmp_path / "pid"
    commit_nap(repository, f"echo $$ > '{pid_file}'; exec sleep 100\n")
    benchmarks = []

    def interrupt():
        wait_until(lambda: pid_file.exists() and pid_file.read_text())
        benchmarks.append(psutil.Process(int(pid_file.read_text())))
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    threading.Thread(target=interrupt, daemon=True).start()
    assert not gate(instance, repository).success
    (benchmark,) = benchmarks
    wait_until(lambda: not benchmark.is_running() or benchmark.status() == "zombie", seconds=10)
