import os

from hypothesis import settings

os.environ["DEICE_DB"] = "/nonexistent/bugs.db"  # No test may read the user's own database.

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")
