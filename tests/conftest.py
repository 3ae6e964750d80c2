import os

import pytest
from hypothesis import settings

os.environ["DEICE_DB"] = "/nonexistent/bugs.db"  # No test may read the user's own database.

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def own_caches(tmp_path_factory):
    """No test sees the compilers that the user has fetched, and no start of deice compiles its modules again."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        patch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
        yield
