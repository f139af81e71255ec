import dagster as dg
import pytest
from shardframe_dask import local_cluster


@pytest.fixture(autouse=True)
def instance(tmp_path, monkeypatch):
    """A Dagster instance of the test's own, which processes that it starts use too."""
    home = tmp_path / "dagster"
    home.mkdir()
    (home / "dagster.yaml").write_text("telemetry:\n  enabled: false\n")
    monkeypatch.setenv("DAGSTER_HOME", str(home))
    monkeypatch.delenv("SHARDFRAME_CLUSTER", raising=False)
    with dg.DagsterInstance.get() as instance:
        yield instance


@pytest.fixture(scope="session")
def cluster():
    with local_cluster(2) as cluster:
        yield cluster
