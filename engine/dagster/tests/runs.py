"""Reads back what Dagster stored about a run."""

import time

import dagster as dg


def metadata(instance, asset):
    event = instance.get_latest_materialization_event(dg.AssetKey(asset))
    return event.asset_materialization.metadata


def logs(instance, run_id, level):
    entries = instance.all_logs(run_id)
    return [e.user_message for e in entries if e.level == level and not e.is_dagster_event]


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
