"""Fixtures for tests of the self-test, which other tests go without."""

from types import SimpleNamespace

import pytest

from desktop_vlm.worker.self_test import SelfTest


@pytest.fixture
def self_test_on(home, monkeypatch):
    monkeypatch.delenv("DESKTOP_VLM_SELF_TEST", raising=False)


@pytest.fixture
def outcomes(self_test_on, monkeypatch):
    """No seeded model can pass, so a test gives each precision's outcome: True, False (the default) or an error."""
    script = SimpleNamespace(by_precision={}, tried=[])

    def passes(_, step, *rest):
        script.tried.append(step.precision)
        if isinstance(outcome := script.by_precision.get(step.precision, False), Exception):
            raise outcome
        return outcome

    monkeypatch.setattr(SelfTest, "_passes", passes)
    return script
