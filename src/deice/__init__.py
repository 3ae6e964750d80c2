"""From a compiler crash to a small reproducer. Each command of the `deice` program is one function here."""

import importlib
from typing import TYPE_CHECKING

from deice.version import __version__ as __version__

if TYPE_CHECKING:
    from deice.api import *  # noqa: F403
else:

    def __getattr__(name):
        """Import the functions when first used, so that `deice --help` starts quickly."""
        api = importlib.import_module("deice.api") if name != "api" and not name.startswith("_") else None
        if api and name in api.__all__:
            return getattr(api, name)
        raise AttributeError(f"module 'deice' has no attribute {name!r}")
