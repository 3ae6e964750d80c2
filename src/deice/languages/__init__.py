"""One module for each input format. A module here that defines `LANGUAGE` is found by itself."""

import functools
import importlib
import pkgutil
from pathlib import PurePosixPath

from deice.languages import generic
from deice.outline import Language


@functools.cache
def all_languages() -> list[Language]:
    modules = (importlib.import_module(f"{__name__}.{module.name}") for module in pkgutil.iter_modules(__path__))
    return [module.LANGUAGE for module in modules if hasattr(module, "LANGUAGE")]


def language_of(name: str) -> Language:
    """The language of a file, by its suffix. Any other file gets the generic one."""
    suffix = PurePosixPath(name).suffix
    return next((language for language in all_languages() if suffix in language.suffixes), generic.LANGUAGE)
