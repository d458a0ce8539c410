"""``python -m theorykit``, which is the ``theorykit`` command."""

import sys

from theorykit.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
