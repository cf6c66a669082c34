import pytest

from tests.memory.search.vaults import Shelf


@pytest.fixture
def shelf(tmp_path):
    """The same folder as `repo`, for the tests that need git too."""
    return Shelf(tmp_path / "a project")
