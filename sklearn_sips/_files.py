"""Writing a file whole, or not at all."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A path to write to, which takes the place of `path` if all goes well."""
    if not path.parent.is_dir():
        raise FileNotFoundError(f"{path} is in no existing folder.")
    # In a folder of its own, the file gets the usual permissions and keeps its name.
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".writing-") as folder:
        yield (draft := Path(folder, path.name))
        os.replace(draft, path)
