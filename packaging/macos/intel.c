// The program's slice for Intel Macs. Without one, macOS refuses the app and does not say why.
#include <stdio.h>
#include <unistd.h>

int main(void) {
    fputs(REASON "\n", stderr);
    if (!isatty(STDERR_FILENO))
        execl("/usr/bin/osascript", "osascript", "-e", "display alert \"" REASON "\"", "-e", "error number -128", NULL);
    return 1;
}
