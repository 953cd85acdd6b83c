"""Two ways in which a lock of Qt's or of the loader's, and the GIL, were taken in opposite orders."""

import platform
import shutil
import subprocess
import sys
import threading
import weakref
from contextlib import closing

import pytest
from PySide6.QtCore import QObject, Qt

from desktop_vlm.ui.system.tasks import TaskQueue

# Its initialiser runs under the loader's lock. It warns once the other thread is waiting for that lock.
LIBRARY = r"""
#include <unistd.h>
struct { int version, line; const char *file, *function, *category; } logger = {2, 0, 0, 0, "default"};
void warning(void *, const char *, ...) __asm__("_ZNK14QMessageLogger7warningEPKcz");
__attribute__((constructor)) static void loading(void) {
    write(99, "!", 1);
    usleep(300000);
    warning(&logger, "QImage::scaled: zoe.jpg\nand a second line with zoe.jpg");
}
"""
LOADING = """
import ctypes, faulthandler, os, sys, threading
from contextlib import closing
from PySide6.QtCore import QLibraryInfo
from PySide6.QtWidgets import QApplication
from desktop_vlm.ui.system.crashes import CrashHandler

app, libc = QApplication(["test", "-platform", "offscreen"]), ctypes.CDLL(None)
ctypes.CDLL(QLibraryInfo.path(QLibraryInfo.LibraryPath.LibrariesPath) + "/libQt6Core.so.6", ctypes.RTLD_GLOBAL)
begun, tell = os.pipe()
os.dup2(tell, 99)
with closing(CrashHandler()):
    faulthandler.dump_traceback_later(60, exit=True)
    loader = threading.Thread(target=libc.dlopen, args=[os.fsencode(sys.argv[1]), os.RTLD_NOW])
    loader.start()
    os.read(begun, 1)
    import _sqlite3  # waits for the loader's lock, with the GIL held
    loader.join()
    libc.fputs(b"another library\\n", ctypes.c_void_p.in_dll(libc, "stderr"))
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc" or not shutil.which("cc"), reason="needs glibc and a C compiler")
def test_a_library_may_warn_as_it_loads_while_another_thread_imports(tmp_path, home):
    library = tmp_path / "warns.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-w", "-xc", "-", "-o", library], input=LIBRARY.encode(), check=True)
    result = subprocess.run([sys.executable, "-c", LOADING, library], capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    logged = (home / "logs" / "desktop-vlm.log").read_text(encoding="utf-8")
    assert "Qt warning (default) QImage::scaled" in logged
    assert "zoe" not in logged + result.stderr
    assert "another library\n" in result.stderr


def test_qt_objects_are_freed_on_the_ui_thread_whichever_thread_allocates(qtbot):
    owner, freed_on, done, go = QObject(), [], [], threading.Event()

    def allocate():
        go.wait()
        return [[] for _ in range(200_000)]  # far more than starts a collection

    with closing(TaskQueue(owner)) as task_queue:
        task_queue.run(allocate, done.append, done.append)
        garbage = QObject()
        garbage.cycle = garbage
        garbage.destroyed.connect(lambda: freed_on.append(threading.current_thread()), Qt.DirectConnection)
        is_alive = weakref.ref(garbage)
        del garbage
        go.set()
        qtbot.waitUntil(lambda: bool(done) and not is_alive())
    assert freed_on == [threading.main_thread()]
