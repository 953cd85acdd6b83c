"""Set up, then build this system's installers into dist/. `--help` lists the options."""

import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent / "scripts"))

from platforms import refuse_unsupported  # noqa: E402

if __name__ == "__main__":
    refuse_unsupported()
    from environment import LINUX_TOOLS, WINE_TOOLS, environment, install_system_packages, run

    install_system_packages(WINE_TOOLS if "windows" in sys.argv else LINUX_TOOLS)
    run(environment(".venv", "--editable", ".[build]"), HERE / "installers", *sys.argv[1:])
