"""Short forms for making Dask tasks."""

from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from operator import getitem, or_
from typing import Any, NoReturn, Self, TypeAlias
from uuid import uuid4

from dask import task_spec
from dask.base import compute, persist
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph
from dask.utils import funcname

Task: TypeAlias = Any
Tasks = Sequence[Task]
"""One for each part, or for each chunk."""

FAN_IN = 8


class _OnCluster(Delayed):
    """A result that a cluster holds. Its pickle would hold only a key, which soon refers to nothing."""

    __slots__ = ()

    def __reduce_ex__(self, protocol: object) -> NoReturn:
        raise TypeError(
            "A fit on a Dask cluster cannot be pickled, as its points stay with the workers; save its arrays "
            "instead, with labels_.compute() or dask.array.to_npy_stack."
        )

    def __deepcopy__(self, memo: object) -> Self:
        return self


def once(function: Callable[..., Any], *arguments: Any, **shared: Any) -> Task:
    """Make a task. An argument may be a task, a list or a table of tasks, or tables `beside` each other.

    `dask.delayed` would optimise the graph behind each list anew, and search plain values for tasks.
    """
    needed: list[Task] = []

    def refer(value: Any) -> Any:
        if isinstance(value, Delayed):
            needed.append(value)
            return task_spec.TaskRef(value.key)
        if isinstance(value, dict) and any(isinstance(x, Delayed) for x in value.values()):
            return task_spec.Task(None, dict, **{name: refer(x) for name, x in value.items()})
        if isinstance(value, list | tuple) and value and isinstance(value[0], Delayed):
            tasks = task_spec.List(*map(refer, value))
            return tasks if isinstance(value, list) else task_spec.Task(None, reduce, or_, tasks)
        return value

    key = f"{funcname(function).strip('_<>')}-{uuid4().hex}"
    task = task_spec.Task(
        key, function, *map(refer, arguments), **{name: refer(x) for name, x in shared.items()}
    )
    return Delayed(key, HighLevelGraph.from_collections(key, {key: task}, needed))


def item(task: Task, place: int | str | Task) -> Task:
    return once(getitem, task, place)


def each(function: Callable[..., Any], *arguments: Iterable[Any], **shared: Any) -> Tasks:
    """Make a task for each part. All get the same keyword arguments."""
    return [once(function, *own, **shared) for own in zip(*arguments, strict=True)]


def beside(*tables: Tasks) -> Tasks:
    """Put more columns beside each part's, without storing any twice."""
    return [
        tuple(t for table in own for t in (table if isinstance(table, tuple) else (table,)))
        for own in zip(*tables, strict=True)
    ]


def combine(function: Callable[..., Any], tasks: Tasks, **shared: Any) -> Task:
    """Reduce a few results at a time to one, so that no task needs them all."""
    while True:
        tasks = [
            once(function, list(tasks[at : at + FAN_IN]), **shared) for at in range(0, len(tasks), FAN_IN)
        ]
        if len(tasks) == 1:
            return tasks[0]


def keep(tasks: Tasks) -> Tasks:
    """Compute tasks, and leave their results with the workers."""
    kept = persist(*tasks)
    return [_OnCluster(task.key, task.dask) if _is_remote(task) else task for task in kept]


def _is_remote(kept: Task) -> bool:
    """A client's futures are references; a local scheduler leaves the result itself in the graph."""
    return isinstance(kept.dask[kept.key], task_spec.TaskRef)


def keep_all(*groups: Tasks) -> list[Tasks]:
    """`keep` for several lists of tasks, so that what they share is computed once."""
    kept = iter(keep([task for group in groups for task in group]))
    return [[next(kept) for _ in group] for group in groups]


def keep_items(tasks: Tasks, count: int) -> list[Tasks]:
    """`keep` the items of tasks that return several, so that each is loaded and released by itself."""
    return keep_all(*([item(task, place) for task in tasks] for place in range(count)))


def fetch(tasks: Tasks) -> list[Any]:
    """Bring results to the client. They had better be small."""
    return list(compute(*tasks))
