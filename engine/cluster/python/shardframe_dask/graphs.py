"""Turns a submission of the program into a Dask graph."""

import hashlib
import uuid
from collections.abc import Mapping, Sequence
from typing import Any

from dask.task_spec import DataNode, Task, TaskRef
from distributed import Future

from .worker import Chain, Recipes, fail, pick, run

# A smaller recipe travels inside each of its tasks. The larger ones share one key, since Dask only
# holds back the tasks at the start of a graph if they have very few dependencies.
INLINE_BYTES = 16 << 10

# Dask never moves a task of this name to another worker, which would move its whole input too.
PIECE = "split-shuffle"


def number_of(recipe: bytes) -> int:
    """Equal recipes of different submissions get one number, so a process follows them once."""
    return int.from_bytes(hashlib.sha256(recipe).digest()[:8], "little")


def build(
    program: str,
    submission: Mapping[str, Any],
    values: Sequence[Any],
    held: Mapping[int, "Future[Any]"],
) -> tuple[dict[Any, Any], list[Any]]:
    """The graph, and for each output its future if it has one, or else a reference to its key."""
    token = uuid.uuid4().hex
    numbers = [number_of(recipe) for recipe in values[: submission["recipes"]]]
    recipes = dict(zip(numbers, values, strict=False))
    large = {number: recipe for number, recipe in recipes.items() if len(recipe) > INLINE_BYTES}
    shared = f"recipes-{token}"
    graph: dict[Any, Any] = {shared: DataNode(shared, Recipes(large))} if large else {}
    references: list[Any] = []
    for position, task in enumerate(submission["tasks"]):
        key = (f"{task['name']}-{token}", position)
        inputs = [references[at] for at in task["inputs"]]
        future = held.get(task["held"])
        if future is not None and not future.cancelled():
            references.append(future)
            continue
        if task["held"] is not None:
            graph[key] = Task(key, fail, {"kind": "cancelled"})
        elif task["data"] is not None:
            graph[key] = DataNode(key, values[task["data"]])
        elif not task["steps"]:
            key = (f"{PIECE}-{token}", position)
            graph[key] = Task(key, pick, task["picks"], *inputs)
        else:
            steps = [{**step, "recipe": numbers[step["recipe"]]} for step in task["steps"]]
            own = {step["recipe"] for step in steps}
            small = {number: recipes[number] for number in own if number not in large}
            chain = Chain(program, task["picks"], steps, Recipes(small))
            graph[key] = Task(key, run, chain, TaskRef(shared) if own - set(small) else {}, *inputs)
        references.append(TaskRef(key))
    return graph, [references[position] for position, _ in submission["outputs"]]


def priority_of(key: Any) -> int:
    """Pieces are cut at once. Later, the whole would have to come back from disk for each."""
    return int(key[0].startswith(PIECE))
