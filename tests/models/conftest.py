import subprocess
import sys

import pytest

# Prints each report, so that a test can tell how far the process has come.
FETCH = """
import sys
from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import Error
from desktop_vlm.models import store
try:
    store.get(sys.argv[1], Cancel(), lambda progress: print(progress.stage, progress.done, flush=True))
except Error as error:
    sys.exit(str(error))
"""


@pytest.fixture
def fetch_in_process():
    started = []

    def start(model):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        started.append(subprocess.Popen([sys.executable, "-c", FETCH, model], **pipes))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()
        process.stdout.close()
