"""The command ``sklearn-sips``. Each subcommand has a file, with a function ``run``."""

from ._main import main

__all__: list[str] = []
