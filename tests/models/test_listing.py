from tests.models.checkpoints import REPO, stop_half_way
from tests.support.processes import cli


def test_the_list_says_what_was_verified_and_shows_a_paused_fine_tune(hub):
    hub.add(REPO)
    stop_half_way(hub)
    lines = {line.split()[0]: line for line in cli("models", "list").stdout.splitlines()}
    real = [name for name, line in lines.items() if "real weights" in line]
    whispers = ["whisper-base", "whisper-tiny", "whisper-small"]
    assert real == ["smolvlm-500m", "smolvlm-256m", "detr-resnet-50", "siglip2-base", *whispers]
    specialists = [name for name, line in lines.items() if "chat" not in line.split()]
    assert specialists[:9] == ["NAME", "detr-resnet-50", "siglip2-base", "clipseg", *whispers, "firered-asr", "ppocr"]
    assert all(name.startswith("ppocr-") and "text" in lines[name].split() for name in specialists[9:])
    assert all(fact in lines["paligemma2-3b-448"] for fact in ("not installed", "Gemma, gated", "test weights"))
    assert "incomplete" in lines[REPO.lower()]
