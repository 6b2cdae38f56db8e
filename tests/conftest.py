"""Fixtures for the data that the project does not ship."""

import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")
# A shell's background jobs ignore Ctrl-C, which some tests send.
signal.signal(signal.SIGINT, signal.default_int_handler)


def folder_from(variable):
    folder = os.environ.get(variable)
    if not folder:
        (pytest.fail if os.environ.get("MEDFAST_NO_SKIP") else pytest.skip)(
            f"{variable} is not set"
        )
    return Path(folder)


@pytest.fixture(scope="session")
def paper_data():
    return folder_from("MEDFAST_DATA")


@pytest.fixture(scope="session")
def real_files():
    return folder_from("MEDFAST_REAL_FILES")


@pytest.fixture(scope="session")
def followup_data(paper_data):
    """Tables of R's package survival, in the folder `followup` beside the papers' data."""
    if not (folder := paper_data.parent / "followup").is_dir():
        (pytest.fail if os.environ.get("MEDFAST_NO_SKIP") else pytest.skip)(f"{folder} is absent")
    return folder
