from tests.tables.conftest import saved as saved
