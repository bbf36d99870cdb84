"""The `gridjit` command that pip installs, which becomes the program inside the package.

It lies outside the package, so that starting the program does not import NumPy and the library.
"""

import os
import signal
import sys

_SYSTEM_TERMINFO = "/etc/terminfo:/lib/terminfo:/usr/share/terminfo"


def main() -> None:
    package = os.path.join(os.path.dirname(__file__), "gridjit")
    # A manylinux wheel's fontconfig and ncurses know only the folders that they were built in.
    fonts = os.path.join(package, "fonts", "fonts.conf")
    if os.path.exists(fonts):
        os.environ.setdefault("FONTCONFIG_FILE", fonts)
        os.environ.setdefault("FONTCONFIG_PATH", "/etc/fonts")
        own = os.environ.get("TERMINFO_DIRS")
        os.environ["TERMINFO_DIRS"] = f"{own}:{_SYSTEM_TERMINFO}" if own else _SYSTEM_TERMINFO
    # So that it finds the NVRTC of the extra `cuda` in an environment that is not active.
    os.environ["VIRTUAL_ENV"] = sys.prefix
    # In a plain C locale Python has set LC_CTYPE, for which the program would print UTF-8.
    if sys.flags.utf8_mode and os.environ.get("LC_CTYPE") == "C.UTF-8":
        with open("/proc/self/environ", "rb") as at_start:
            if b"LC_CTYPE=C.UTF-8" not in at_start.read().split(b"\0"):
                os.environ["LC_CTYPE"] = "C"
    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(os.path.join(package, "bin", "gridjit"), sys.argv)
