import subprocess
import sys

import pytest


@pytest.fixture
def script(request, tmp_path, monkeypatch):
    """Runs the test module's `SCRIPT` with a line of flags."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    start = [sys.executable, request.module.SCRIPT]
    return lambda line: subprocess.run(
        [*start, *line.split()], capture_output=True, text=True, cwd=tmp_path
    )
