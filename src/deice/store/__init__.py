"""Case folders, and files that are replaced whole or not at all."""

from deice.store.files import read_files, replace_file, write_files
from deice.store.folder import CaseFolder
from deice.store.record import Command

__all__ = ["CaseFolder", "Command", "read_files", "replace_file", "write_files"]
