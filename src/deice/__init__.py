"""From a compiler crash to a small reproducer. Each command of the `deice` program is one function here."""

import importlib
import importlib.util
from typing import TYPE_CHECKING

from deice.version import __version__ as __version__

if TYPE_CHECKING:
    from deice.api import *  # noqa: F403
else:

    def __getattr__(name):
        """Import the functions when first used, so that `deice --help` starts quickly."""
        is_api = not name.startswith("_") and not importlib.util.find_spec(f"deice.{name}")
        if name == "__all__" or (is_api and name in __getattr__("__all__")):
            return getattr(importlib.import_module("deice.api"), name)
        raise AttributeError(f"module 'deice' has no attribute {name!r}")

    def __dir__():
        return ["__version__", *__getattr__("__all__")]
