"""Writing a file whole, or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a path to write to, which takes the place of `path` if all goes well.

    As with ``open(path, "w")``, a symbolic link is followed, and an existing file keeps
    its mode and group.
    """
    if path.exists() and not path.is_file():  # A pipe or device must not be replaced.
        yield path
        return
    target = Path(os.path.realpath(path))
    if not target.parent.is_dir():
        raise FileNotFoundError(f"{path} is in no existing folder.")
    # In a folder of its own, the draft is private and can have the caller's file name.
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".writing-") as folder:
        yield (draft := Path(folder, path.name))
        if target.exists():
            if hasattr(os, "chown"):
                with suppress(PermissionError):
                    os.chown(draft, -1, target.stat().st_gid)
            shutil.copymode(target, draft)
        os.replace(draft, target)
