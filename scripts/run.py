"""Set up and start the app. Arguments are passed on: `python3 scripts/run.py ask photo.jpg "What is this?"`."""

import sys

from platforms import refuse_unsupported

if __name__ == "__main__":
    refuse_unsupported()  # first, since an old Mac's own Python cannot import the rest
    from environment import environment, install_system_packages, run

    install_system_packages()
    try:
        run(environment(".venv", "--editable", "."), "-P", "-m", "desktop_vlm", *sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(130)
