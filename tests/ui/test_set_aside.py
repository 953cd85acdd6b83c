from desktop_vlm.backends import system
from desktop_vlm.cancel import Cancel
from desktop_vlm.models import store
from desktop_vlm.models.catalogue import CATALOGUE, find_entry
from tests.support.self_test import outcomes, self_test_on  # noqa: F401  (fixtures)
from tests.support.tiny_families import write_model
from tests.support.window import click

NAME = "qwen3-vl-2b"


def test_a_model_that_fails_is_set_aside_in_the_window_and_can_be_tested_again(
    qtbot,
    open_window,
    hub,
    tmp_path,
    outcomes,  # noqa: F811
    monkeypatch,
):
    def until(condition):
        qtbot.waitUntil(lambda: bool(condition()), timeout=60_000)

    monkeypatch.setattr(system, "cores", lambda: 2)
    hub.add(find_entry(NAME).hub_id, write_model("qwen3-vl", tmp_path / "seeded"))
    store.get(NAME, Cancel())
    window = open_window(NAME)
    until(lambda: "failed its self-test" in window.banner_text.text())
    window.show_models()
    cards = window.models.cards
    until(lambda: len(cards) == len(CATALOGUE) and cards[NAME].badge.text() == "Set aside")
    card = cards[NAME]
    assert card.main_button.accessibleName() == "Test again Qwen3-VL 2B"
    assert card.main_button.accessibleDescription().startswith("Qwen3-VL 2B failed its self-test")
    assert [key for key, each in cards.items() if each.recommendation.isVisible()] == ["smolvlm-500m"]

    outcomes.by_precision["f32"] = True
    click(qtbot, card.main_button)
    until(lambda: card.badge.text() == "In use")
    assert "only at a higher precision (f32)" in card.caveat.text()
    assert card.test_button.isVisible()
    until(lambda: window.model_controller.choice)
    assert window.model_controller.choice.precision == "f32"
