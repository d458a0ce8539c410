"""What the runner needs to know of a simulation."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple

from theorykit.evidence.replicates import Key, Replicate
from theorykit.running.tasks import Task
from theorykit.running.workers import Placement

MAX_REPLICATES = 10_000  # of one case


class Address(NamedTuple):
    """Where a store keeps a replicate: under digests of its method and its data, and a name.

    The two must hold all that is known to affect the replicate. Each is digested once, so give the
    very same objects for all the replicates that share them.
    """

    method: Any
    data: Any
    name: str


class Source(ABC):
    """A simulation, as replicates that can be run in any order. A subclass writes three methods.

    Attributes
    ----------
    key_names, value_names
        The columns of its table: what the numbers of a key mean, and what a replicate measures.
    placement
        Where its tasks may run.
    """

    key_names: tuple[str, ...]
    value_names: tuple[str, ...]
    placement = Placement.PROCESSES

    @abstractmethod
    def planned(self) -> list[Key]:
        """List its replicates."""

    @abstractmethod
    def task(self, keys: list[Key]) -> Task:
        """Prepare one of the `batches`. What a task leaves undone is batched again."""

    @abstractmethod
    def address(self, key: Key) -> Address:
        """Say what a replicate depends on."""

    def batches(self, keys: list[Key], *, remote: bool) -> Iterator[list[Key]]:
        """Group sorted keys into those that run together, here or on ``remote`` workers."""
        return ([key] for key in keys)

    def notice(self, results: list[Replicate]) -> None:  # noqa: B027
        """Learn from the results of one of the `batches`."""

    def weight(self, key: Key) -> int:
        """Return a replicate's rough cost, for the progress bar."""
        return 1

    def method(self, key: Key) -> Hashable:
        """Tell apart the methods whose stored replicates need separate proofs."""
        return None
