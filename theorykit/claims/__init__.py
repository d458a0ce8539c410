"""The catalogue of statements that ``theorykit verify`` puts on trial."""

import lazy_loader  # type: ignore[import-untyped]

# Forwards, until the tests import these from theorykit.claims.li.
__getattr__, _, _ = lazy_loader.attach(
    "theorykit.claims.li", ["designs", "floors", "problems", "tables"]
)
