"""Permissions mean nothing to root, so their tests run as someone else."""

import os
from contextlib import contextmanager

NOBODY = 65534


@contextmanager
def ordinary_user(folder):
    """Run the block as a user who may write to `folder`. Whatever it imports must be imported already."""
    folder.chmod(0o777)
    if os.getuid():
        yield
        return
    for path in folder.parents:
        if path.name.startswith(("pytest-", "popen-")):  # left passable, since another worker may need it too
            path.chmod(path.stat().st_mode | 0o011)
    os.setresgid(NOBODY, NOBODY, 0)
    os.setresuid(NOBODY, NOBODY, 0)
    try:
        yield
    finally:
        os.setresuid(0, 0, 0)
        os.setresgid(0, 0, 0)
