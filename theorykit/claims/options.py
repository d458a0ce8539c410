"""What every claim is given."""

from dataclasses import dataclass

from theorykit.core.files import File


@dataclass(frozen=True, kw_only=True)
class Options:
    """The options of one run of a claim.

    Attributes
    ----------
    seed
        The seed of all its truths and data.
    full
        Whether to simulate at full size. Only a claim whose entry has ``grows`` is told to.
    data
        The file of data, for a claim whose entry waits for one.
    """

    seed: int = 0
    full: bool = False
    data: File | None = None
