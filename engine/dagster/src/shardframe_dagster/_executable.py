"""Finds a program before it is started, so that a missing one fails by name."""

import os
import shutil

import dagster as dg


def find_executable(name: str | os.PathLike[str]) -> str:
    """Gives an absolute path, which still holds in another working folder."""
    found = shutil.which(name)
    if found is None:
        raise dg.Failure(
            f"`{os.fspath(name)}` is not an executable file, or a program on the PATH;"
            " build or install it first",
            allow_retries=False,
        )
    return os.path.abspath(found)
