"""Questions about print, through the public calls, with the real reader. The tiny model can only write nonsense."""

import json

import pytest
from PIL import Image, ImageDraw, ImageFont

import desktop_vlm
from desktop_vlm import Message
from desktop_vlm.cli.main import main
from tests.support import pdfs

LINES = [
    "Moorside Dental Practice",
    "Dear Ms Achterberg,",
    "Your check-up is on 14 October 2027.",
    "Balance due: 68.40",
]


def sheet(lines=LINES):
    image = Image.new("RGB", (760, 480), "white")
    for row, line in enumerate(lines):
        ImageDraw.Draw(image).text((50, 50 + 90 * row), line, "black", ImageFont.load_default(32))
    return image


@pytest.fixture
def model(reader, tiny):
    with desktop_vlm.load(tiny, device="cpu") as loaded:
        yield loaded


def test_an_upside_down_page_is_answered_and_outlined_as_a_viewer_shows_it(model):
    chat = model.chat(sheet().rotate(180))
    assert "".join(chat.stream("What is the balance due?")) == "68.40"
    answer = chat.answers[-1]
    [found] = answer.evidence
    assert (found.kind, found.label, found.page, answer.doubts, answer.stop) == ("text", LINES[3], 1, (), "end")
    assert found.left < 1 - 100 / 760 < found.right
    assert found.top < 1 - 338 / 480 < found.bottom < found.top + 0.15
    assert chat.ask("Read the text.").text.split() == " ".join(LINES).split()


def test_the_text_of_an_empty_sheet_is_not_invented(model):
    answer = model.generate([Message("user", "", [sheet(["."])], style="text")]).answer()
    assert (answer.text, answer.stop, answer.new_tokens) == ("There is no text in this picture.", "blank", 0)
    assert model.chat(sheet(["."])).ask("What is the total due?").text == answer.text


def test_a_question_over_a_hundred_pages_names_its_page(reader, tiny, tmp_path, capsys):
    contents = [pdfs.text(f"Flat {number} has a monthly rent of {600 + number} pounds.") for number in range(100)]
    contents[72] += pdfs.text("Alarm code: 8305", y=660)
    (path := tmp_path / "lease.pdf").write_bytes(pdfs.build(*contents))
    assert main(["ask", str(path), "What is the alarm code?", "--model", str(tiny), "--json"]) == 0
    answer = json.loads(capsys.readouterr().out)
    assert (answer["answer"], answer["doubts"], answer["doubtful"]) == ("8305", [], False)
    assert [(each["page"], each["label"]) for each in answer["evidence"]] == [(73, "Alarm code: 8305")]
    assert answer["notices"] == [f"The answer is from page 73 of 100 in {path}."]


def test_every_page_of_a_scan_counts_unless_some_are_named(model, tmp_path):
    pages = [sheet([f"Sheet {word}"]) for word in ("one", "two", "three", "four")] + [sheet()]
    pages[0].save(path := tmp_path / "scan.tif", save_all=True, append_images=pages[1:])
    answer = model.chat(path).ask("What is the balance due?")
    assert (answer.text, answer.evidence[0].page) == ("68.40", 5)
    assert model.chat(desktop_vlm.open_document(path, pages="2,4")).ask("Read it.").text == "Sheet two\n\nSheet four"
    chat = model.chat(path)
    assert chat.ask("What does page 3 say?").text == "Sheet three"
    assert chat.ask("Read pages 1 and 4, please").text == "Sheet one\n\nSheet four"
    assert chat.ask("What is the balance due on the last page?").text == "68.40"
    assert chat.ask("Read the document.").text.startswith("Sheet one\n\nSheet two")


def test_without_a_reader_a_question_is_answered_and_says_how_to_get_one(tiny):
    with desktop_vlm.load(tiny, device="cpu") as model:
        answer = model.chat(sheet(), detail="low").ask("What is the balance due?", max_tokens=2)
        assert answer.new_tokens == 2
        assert any("not checked" in each and "models get ppocr" in each for each in answer.notices)
        alone = model.chat(sheet(), detail="low", checked=False).ask("What is the balance due?", max_tokens=2)
        assert (alone.text, [each for each in alone.notices if "not checked" in each]) == (answer.text, [])
        with pytest.raises(desktop_vlm.Error, match="models get ppocr"):
            model.generate([Message("user", "", [sheet()], style="text")]).answer()


def test_the_real_model_is_shown_a_turned_letter_upright_with_its_print(real):
    with desktop_vlm.load(real, device="cpu") as model:
        chat = model.chat(sheet().rotate(90, expand=True))
        answer = chat.ask("On which day must I come in?", max_tokens=40)
        assert "14 October 2027" in answer.text
        assert LINES[2] in [each.label for each in answer.evidence]
        assert answer.tiles == 1
        assert chat.ask("Who wrote to me?", max_tokens=4)._reused >= answer.prompt_tokens
