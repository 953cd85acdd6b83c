"""Where the frozen program starts: it undoes what freezing changes, then is the app or the model's process."""

import os
import sys

from desktop_vlm.frozen import ENGINE_FLAG


def main() -> int:
    if sys.platform == "win32":
        _allow_long_paths()
    _restore_environment()
    if sys.argv[1:] == [ENGINE_FLAG]:
        from desktop_vlm.engine import serve

        serve.main()
        return 0
    if sys.argv[1:] == ["--self-check"]:
        import self_check

        return self_check.main()
    if any("multiprocessing" in argument for argument in sys.argv[1:]):  # on macOS, a library's lock starts a helper
        import multiprocessing

        multiprocessing.freeze_support()

    from desktop_vlm.cli.main import main as run_command

    if sys.platform == "win32" and None in (sys.stdout, sys.stderr):
        return _run_without_console(run_command)
    return run_command()


def _restore_environment() -> None:
    """Or a browser or a screenshot tool that we start would load our libraries in place of its own."""
    for name in [name for name in os.environ if name.startswith("_PYI_")]:
        del os.environ[name]  # without these, the model's process sets itself up afresh
    if sys.platform == "linux":
        os.environ.pop("LD_LIBRARY_PATH", None)
        if original := os.environ.pop("LD_LIBRARY_PATH_ORIG", None):
            os.environ["LD_LIBRARY_PATH"] = original


if sys.platform == "win32":
    import ctypes
    from collections.abc import Callable

    def _allow_long_paths() -> None:
        """Lift the limit of 260 characters for this process, and so for the runtimes and SQLite too.

        The manifest does that only where an administrator has switched it on. This sets the bit that the manifest
        would, IsLongPathAwareProcess in the process's environment block, as Go's runtime does for all its programs.
        """
        locate = ctypes.WinDLL("ntdll").RtlGetCurrentPeb
        locate.restype = ctypes.c_void_p
        ctypes.c_ubyte.from_address(locate() + 3).value |= 0x80

    def _run_without_console(run: Callable[[], int]) -> int:
        """Libraries get real streams to write to, and the end of a failure's output is shown in a box."""
        import tempfile

        from desktop_vlm.version import TITLE

        # Both stay open until the process ends, for whatever writes last.
        sys.stdout = sys.stdout or open(os.devnull, "w", encoding="utf-8")  # noqa: PTH123, SIM115
        sys.stderr = output = tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace")  # noqa: SIM115
        try:
            status = run()
        except SystemExit as end:  # argparse's way
            status = end.code if isinstance(end.code, int) else 1
        output.seek(0)
        if status and (message := output.read().strip()):
            ctypes.windll.user32.MessageBoxW(None, message[-1500:], TITLE, 0x10)  # with the sign for an error
        return status


if __name__ == "__main__":
    sys.exit(main())
