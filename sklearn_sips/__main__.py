"""The command ``python -m sklearn_sips``."""

import sys

from .cli import main

if __name__ == "__main__":
    sys.exit(main())
