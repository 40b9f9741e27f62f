"""Writing a file whole, or not at all, and by one process at a time."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
from filelock import FileLock

_DRAFTS = ".writing-"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a path to write to, which takes the place of `path` if all goes well.

    As with ``open(path, "w")``, a symbolic link is followed, and an existing file keeps
    its owner, group, mode and access list.
    """
    if path.exists() and not path.is_file():  # A pipe or device must not be replaced.
        yield path
        return
    target = Path(os.path.realpath(path))
    if not target.parent.is_dir():
        raise FileNotFoundError(f"{path} is in no existing folder.")
    # In a folder of its own, the draft is private and can have the caller's file name.
    prefix = f"{_DRAFTS}{os.getpid()}-"
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=prefix) as folder:
        yield (draft := Path(folder, path.name))
        if target.exists():
            status = target.stat()
            # Anyone may set a group of their own, but only root an owner.
            for owner in (-1, status.st_uid) if hasattr(os, "chown") else ():
                with suppress(PermissionError):
                    os.chown(draft, owner, status.st_gid)
            shutil.copystat(target, draft)
            os.utime(draft)
        os.replace(draft, target)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Wait for whoever is changing this file, and delete any draft that a killed
    process has left of it."""
    target = Path(os.path.realpath(path))
    # All who may change the file must be able to open its lock, which stays empty.
    with FileLock(target.with_name(f".{target.name}.lock"), mode=0o666):
        for folder in target.parent.glob(f"{_DRAFTS}*"):
            writer = folder.name.split("-")[1]
            is_live = writer.isdecimal() and psutil.pid_exists(int(writer))
            if not is_live and os.path.exists(folder / path.name):
                shutil.rmtree(folder, ignore_errors=True)
        yield


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
