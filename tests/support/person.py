"""Someone who works the real app by real key presses, and knows it only through AT-SPI."""

import os
import re
from contextlib import contextmanager

import pytest

from tests.support import desktop, screen_reader
from tests.support.processes import wait_for


class Person:
    def __init__(self, reader, display):
        self.reader, self.display, self.faults = reader, display, []

    def press(self, keys, reaching=None):
        desktop.press(keys, self.display)
        if reaching:
            self.reach(reaching)

    def type(self, text):
        desktop.xdotool("type", "--delay", 0, text, display=self.display)

    def enter(self, text):
        self.type(text)
        self.press("Return")

    def reach(self, name):
        def check():
            seen[:] = [node := self.reader.focus()]
            return node and "focused" in node.states and re.match(name, node.name) and node

        seen = []
        try:
            return wait_for(check)
        except AssertionError:
            pytest.fail(f"The focus is on {seen[0]}, not on {name}")

    def tab_to(self, name):
        for _ in range(40):
            if re.match(name, (here := self.reach("")).name):
                return here
            self.press("Tab")
            wait_for(lambda: self.reach("").address != here.address)
        pytest.fail(f"Tab does not lead to {name}")

    def walk(self):
        """Once round the window by Tab, at each press of which a screen reader must be told of another control."""
        stops = [self.reach("")]
        while len(stops) < 80:
            self.press("Tab")
            wait_for(lambda: self.reach("").address != stops[-1].address, 10)
            if (here := self.reach("")).address in [each.address for each in stops]:
                self.faults += [each.fault for each in stops if each.fault]
                return [each.name for each in stops]
            stops.append(here)
        pytest.fail(f"Tab does not come round: {[each.name for each in stops]}")

    def hear(self, words):
        return wait_for(lambda: next((each for each in self.reader.heard() if words in each), None))

    def inspect(self, landmark):
        """Read all of the window that has the keyboard, once it holds something of that name."""

        def read():
            active = [window for window in self.reader.windows() if "active" in window.states]
            nodes = [node for window in active for node in self.reader.read(window)]
            return any(re.match(landmark, node.name) for node in nodes) and nodes

        nodes = wait_for(read)
        self.faults += [node.fault for node in nodes if node.fault]
        return nodes

    def look_into(self, keys, landmark):
        here = self.reach("")
        self.press(keys)
        self.inspect(landmark)
        self.press("Escape", re.escape(here.name))


@contextmanager
def person_using(*command, **reading):
    with desktop.screen() as display, screen_reader.reading(display, **reading) as (reader, env):
        env = {**os.environ, **env, "QT_QPA_PLATFORM": "xcb", "QT_QPA_PLATFORMTHEME": ""}
        with desktop.running("openbox", env=env), desktop.running(*command, env=env):
            yield Person(reader, display)
