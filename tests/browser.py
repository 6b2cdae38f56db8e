"""Headless Chromium, on local files alone."""

import os
import shutil
import subprocess

import pytest


def browse(page, *options):
    """What Chromium prints when it opens this file."""
    names = ("chromium", "chromium-browser", "google-chrome")
    program = next(filter(None, map(shutil.which, names)), None)
    if not program:
        (pytest.fail if os.environ.get("MEDFAST_NO_SKIP") else pytest.skip)("no Chromium")
    offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    command = [program, "--headless", "--no-sandbox", f"--user-data-dir={page.parent}/user"]
    arguments = [*command, *offline, *options, page.as_uri()]
    return subprocess.run(arguments, capture_output=True, check=True, timeout=240).stdout
