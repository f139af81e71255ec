"""Which unfinished results wait for which, so that a cancellation reaches them all.

Dask's own `cancel` only follows tasks that a client holds futures of.
"""

import weakref
from collections.abc import Mapping
from typing import Any


class _Task:
    """It keeps its inputs alive and not its readers, so a chain is freed from its end."""

    def __init__(self, inputs: list["_Task"]) -> None:
        self.inputs = inputs
        self.readers: weakref.WeakSet[_Task] = weakref.WeakSet()
        self.results: list[int] = []
        for task in inputs:
            task.readers.add(self)


class Lineage:
    def __init__(self) -> None:
        self._open: dict[int, _Task] = {}

    def add(self, submission: Mapping[str, Any]) -> None:
        # None for a task that waits for no result of an earlier submission.
        tasks: list[_Task | None] = []
        for task in submission["tasks"]:
            inputs = [known for at in task["inputs"] if (known := tasks[at])]
            tasks.append(_Task(inputs) if inputs else self._open.get(task["held"]))
        for position, result in submission["outputs"]:
            self._open[result] = tasks[position] or _Task([])
            self._open[result].results.append(result)

    def end(self, result: int) -> None:
        self._open.pop(result, None)

    def cancel(self, result: int) -> set[int]:
        """The result, and the unfinished ones that need it."""
        first = self._open.get(result)
        pending, seen, results = [first] if first else [], set(), {result}
        while pending:
            if (task := pending.pop()) not in seen:
                seen.add(task)
                results.update(own for own in task.results if self._open.pop(own, None))
                pending.extend(task.readers)
        return results
