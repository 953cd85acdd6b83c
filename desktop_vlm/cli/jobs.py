"""The commands that look after folder jobs."""

from argparse import ArgumentParser
from collections.abc import Callable

COMMANDS: dict[str, Callable[[ArgumentParser], None]] = {}
HELP = ""  # their lines in the list of commands
