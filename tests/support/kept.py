"""Where the tests keep real models between runs."""

import os
from pathlib import Path

import platformdirs

KEPT_HOME = Path(os.environ.get("DESKTOP_VLM_TEST_HOME") or platformdirs.user_cache_dir("desktop-vlm-tests"))
SPECIALISTS = "specialists"  # a home inside that one, for models whose presence changes answers
