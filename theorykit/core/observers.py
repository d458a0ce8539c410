"""Let the pytest plugin see each check that the user's code receives."""

import contextvars
import functools
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")

LISTENERS: list[Callable[[Any], None]] = []
_inside = contextvars.ContextVar("inside_a_check", default=False)


def observed(function: Callable[P, R]) -> Callable[P, R]:
    """Pass a public function's result to the listeners, unless another such function called it."""

    @functools.wraps(function)
    def wrapper(*args: P.args, **kwargs: P.kwargs) -> R:
        if not LISTENERS or _inside.get():
            return function(*args, **kwargs)
        token = _inside.set(True)
        try:
            result = function(*args, **kwargs)
        finally:
            _inside.reset(token)
        for listener in LISTENERS:
            listener(result)
        return result

    return wrapper
