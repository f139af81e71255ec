"""`benchgate gate` as an asset check."""

import json
import os
import subprocess
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import dagster as dg

from shardframe_dagster._executable import find_executable

# The exit codes that judge the code. Any other means that the gate was misused or stopped.
_OUTCOMES = {
    0: "No regression",
    1: "Blocked by a regression",
    3: "Could not measure, or a benchmark was changed",
    4: "A slowdown could not be ruled out",
}


def gate_check(
    asset: dg.AssetsDefinition | dg.AssetKey | str,
    repository: str | os.PathLike[str],
    *,
    arguments: Sequence[str] = (),
    name: str = "performance",
    blocking: bool = True,
    executable: str | os.PathLike[str] = "benchgate",
) -> dg.AssetChecksDefinition:
    """A check of `asset` that passes if `benchgate gate ARGUMENTS` does in `repository`.

    If it is `blocking`, a failure keeps the assets downstream from running.
    """
    if isinstance(arguments, str):
        raise TypeError(f"`arguments` is a list, such as ['--release'], not {arguments!r}")

    @dg.asset_check(
        asset=asset,
        name=name,
        blocking=blocking,
        description="The code's benchmarks have not regressed.",
    )
    def check(context: dg.AssetCheckExecutionContext) -> dg.AssetCheckResult:
        if not Path(repository).is_dir():
            raise dg.Failure(f"the repository {repository} is not a folder", allow_retries=False)
        # A folder of its own, so that no later gate replaces the report that this run points to.
        storage, step = context.instance.storage_directory(), context.op_def.name
        out = Path(storage, context.run.run_id, "benchgate", step).absolute()
        command = [find_executable(executable), "gate", "--json", f"--out={out}", *arguments]
        gate = _run_logged(context, command, repository)
        if gate.returncode not in _OUTCOMES:
            message = f"benchgate gate exited with {gate.returncode}:\n{gate.stderr}"
            raise dg.Failure(message, allow_retries=False)
        return _result(gate.returncode, json.loads(gate.stdout), out)

    return check


def _run_logged(
    context: dg.AssetCheckExecutionContext, command: list[str], cwd: str | os.PathLike[str]
) -> subprocess.CompletedProcess[str]:
    """Logs the progress as it comes, since a gate may take many minutes."""
    progress = []
    # A second pipe could fill while the first is read.
    with tempfile.TemporaryFile("w+", encoding="utf-8") as stdout:
        with subprocess.Popen(
            command,
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
        ) as process:
            try:
                for line in process.stderr or ():
                    progress.append(line)
                    context.log.info(line.rstrip())
            except BaseException:
                # Not `kill`: Benchgate must live to stop its builds and benchmarks.
                process.terminate()
                raise
        stdout.seek(0)
        return subprocess.CompletedProcess(
            command, process.returncode, stdout.read(), "".join(progress)
        )


def _without_samples(data: Any) -> Any:
    if isinstance(data, dict):
        return {key: _without_samples(value) for key, value in data.items() if key != "samples"}
    return [_without_samples(item) for item in data] if isinstance(data, list) else data


def _result(exit_code: int, comparison: dict[str, Any], out: Path) -> dg.AssetCheckResult:
    metadata: dict[str, Any] = {"exit_code": exit_code}
    description = _OUTCOMES[exit_code]
    if "error" in comparison:
        description += f": {comparison['error']}"
    else:
        rows = comparison["results"]
        metadata |= {
            "base": comparison["a"]["commit"],
            "verdicts": dict(Counter(row["verdict"] for row in rows)),
            "results": _without_samples(rows),
            "summary": dg.MetadataValue.md((out / "summary.md").read_text(encoding="utf-8")),
            "report": dg.MetadataValue.path(out / "report.html"),
        }
    return dg.AssetCheckResult(passed=exit_code == 0, description=description, metadata=metadata)
