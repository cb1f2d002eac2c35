"""The kit's folders, its error type and its logging."""

import os
import sys
from pathlib import Path


def xdg(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or Path.home() / default)


CACHE = xdg("XDG_CACHE_HOME", ".cache") / "afterimage"
MODELS = CACHE / "models"
STATE = xdg("XDG_STATE_HOME", ".local/state") / "afterimage-host"
UNITS = xdg("XDG_CONFIG_HOME", ".config") / "systemd/user"


class KitError(Exception):
    """An error that the user can fix. The message says how."""


def log(message: str) -> None:
    """Prints to standard error, because standard output is reserved for the configuration."""
    print(message, file=sys.stderr, flush=True)
