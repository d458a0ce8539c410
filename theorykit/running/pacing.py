"""Batch replicates of unknown cost: many at once if they are quick, and one by one if not."""

from collections import deque
from collections.abc import Iterator

from theorykit.evidence.replicates import Key, Replicate

#: How long a batch should take. A kill loses about this much finished work on each worker.
BATCH_SECONDS = 0.1

_LARGEST = 8192  # replicates in a batch
_GROWTH = 4  # the most in a batch, as a multiple of those that have been timed
_AHEAD = 32  # or those that have been started, divided by this


class Pacing:
    """Sizes each batch by the time that earlier ones took, and queues again what one left."""

    def __init__(self) -> None:
        self._started = 0
        self._timed = 0
        self._seconds = 0.0
        self._waiting = deque[Key]()
        self._sent: dict[Key, list[Key]] = {}  # by their first keys

    def batches(self, keys: list[Key]) -> Iterator[list[Key]]:
        """Yield these keys in their order. The very first batch has only one."""
        self._waiting = deque(keys)
        self._sent = {}
        while self._waiting:
            size = min(self._size(), len(self._waiting))
            batch = [self._waiting.popleft() for _ in range(size)]
            self._sent[batch[0]] = batch
            self._started += size
            yield batch

    def notice(self, results: list[Replicate]) -> None:
        """Learn from a batch's results, which may be those of only its first keys."""
        self._timed += len(results)
        self._seconds += sum([result.seconds for result in results])
        left = self._sent.pop(results[0].key)[len(results) :]
        self._waiting.extendleft(reversed(left))

    def _size(self) -> int:
        """Grow even before any results are back, or a cluster would get thousands of tiny tasks."""
        cautious = max(_GROWTH * self._timed, self._started // _AHEAD)
        affordable = _LARGEST
        if self._seconds:
            affordable = int(0.8 * BATCH_SECONDS * self._timed / self._seconds)
        return max(min(affordable, cautious, _LARGEST), 1)
