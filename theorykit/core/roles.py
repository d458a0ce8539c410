"""What a column's name suggests about its part in a table of errors."""

from enum import Enum, auto

from theorykit.core.labels import words
from theorykit.core.layouts import is_number


class Role(Enum):
    """What a column is to a check of slopes."""

    #: Each label is a curve of its own.
    GROUP = auto()
    #: Rows with one label come from one run.
    RUN = auto()
    #: It says nothing about how rows belong together.
    OTHER = auto()
    #: It splits the rows, but could be either of the first two.
    UNCLEAR = auto()


# The first role with a word in a column's name is the one that the name suggests.
_WORDS = {
    Role.OTHER: "seconds secs sec ms time runtime elapsed wall cpu memory iterations iters "
    "se sd std stderr err error rate eoc note notes comment comments remark date timestamp status",
    Role.RUN: "seed replicate replication rep repeat repetition run trial path chain fold rng",
    Role.GROUP: "method estimator scheme model solver algorithm algo variant kernel problem "
    "case group series dataset config norm metric degree dim dimension",
}


def suggested_role(name: str, labels: list[str]) -> Role | None:
    """Return the role that a column's name suggests, or labels such as run1 and run2."""
    if not name:
        return Role.OTHER if all(map(is_number, labels)) else None
    if words(name) == ["random", "state"]:
        return Role.RUN
    for role, vocabulary in _WORDS.items():
        if set(words(name)) & set(vocabulary.split()):
            return role
    runs = set(_WORDS[Role.RUN].split())
    if all(words(label) and set(words(label)) <= runs for label in set(labels)):
        return Role.RUN
    return None
