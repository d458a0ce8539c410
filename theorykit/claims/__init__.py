"""The catalogue of statements that ``theorykit verify`` puts on trial."""

import lazy_loader  # type: ignore[import-untyped]

# A forward, until the tests import it from theorykit.claims.li.
__getattr__, _, _ = lazy_loader.attach("theorykit.claims.li", ["problems"])
