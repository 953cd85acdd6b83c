"""Set up and start the app. Arguments are passed on: `python3 scripts/run.py ask photo.jpg "What is this?"`."""

import sys

from environment import environment, install_system_packages, run

if __name__ == "__main__":
    install_system_packages()
    try:
        run(environment(".venv", "--editable", "."), "-P", "-m", "desktop_vlm", *sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(130)
