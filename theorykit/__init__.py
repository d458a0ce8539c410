"""Find out whether a convergence rate, bound or condition really holds.

The public names are listed in ``__init__.pyi``. Each loads on first use, so importing is quick.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
