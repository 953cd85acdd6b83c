"""The real networks on pictures that are drawn here."""

import io
from functools import partial

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter

from desktop_vlm.backends.devices import DEVICES
from desktop_vlm.backends.ort.runtime import ort
from desktop_vlm.cancel import Cancel
from desktop_vlm.engine.predictors import LoadedPredictor
from desktop_vlm.models import store
from desktop_vlm.models.catalogue import READER
from desktop_vlm.pictures.loader import read_picture
from tests.support.drawn_print import LETTER, font, sheet, texts
from tests.support.sites import error

DEJAVU = "DejaVuSans.ttf"


def load(device, is_exact=False):
    return LoadedPredictor(store.get(READER, Cancel()), DEVICES[device], Cancel(), lambda _: None, is_exact)


@pytest.fixture(scope="module")
def read(reader_home):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DESKTOP_VLM_HOME", str(reader_home))
        loaded = load("cpu")
    return lambda image: loaded.predictor.predict(image, partial(loaded.run, cancel=Cancel()))


@pytest.mark.parametrize(("device", "is_exact"), [("cpu", True), ("cpu", False), ("openvino", True)])
def test_our_graphs_match_the_publishers(reader, device, is_exact):
    loaded, folder = load(device, is_exact), store.locate(reader).folder
    pixels = np.asarray(sheet(LETTER[3:], 32, ink="navy", paper="wheat", canvas=(352, 160)))

    def theirs(part, pixels, mean, spread):
        x = ((pixels[..., ::-1] / 255 - mean) / spread).transpose(2, 0, 1)[None].astype(np.float32)
        return ort.InferenceSession(folder / part / "inference.onnx").run(None, {"x": x})[0]

    found = loaded.run("detector", {"pixels": pixels[None]}, Cancel())["probabilities"]
    assert error(found, theirs("det", pixels, (0.485, 0.456, 0.406), (0.229, 0.224, 0.225))) < (
        1e-3 if is_exact else 0.15
    )
    logits = loaded.run("recogniser", {"pixels": pixels[None, 28:76]}, Cancel())["logits"]
    found = np.exp(logits - np.logaddexp.reduce(logits, axis=-1, keepdims=True))
    assert error(found, theirs("rec", pixels[28:76], 0.5, 0.5)) < (1e-3 if is_exact else 0.15)


def test_words_stand_where_they_were_drawn(read):
    image, typeface = Image.new("RGB", (500, 200), "white"), font(30)
    pen, drawn, left = ImageDraw.Draw(image), {}, 60
    for word in ("Balance", "owing", "1,204.75"):
        pen.text((left, 80), word, "black", typeface)
        drawn[word] = pen.textbbox((left, 80), word, typeface)
        left += typeface.getlength(f"{word} ")
    (line,) = read(image).lines
    assert [word.text for word in line.words] == line.text.split() == [*drawn]
    for word in line.words:
        left, top, right, bottom = drawn[word.text]
        assert (word.left * 500, word.right * 500) == pytest.approx((left, right), abs=7)
        assert top - 16 < word.top * 200 < top + 2 and bottom - 2 < word.bottom * 200 < bottom + 16
        assert word.confidence > 0.8


@pytest.mark.parametrize(("degrees", "rotation"), [(90, 90), (180, 180), (270, 270), (6, 0), (-30, 0), (200, 180)])
def test_a_turned_page_reads_as_an_upright_one(read, degrees, rotation):
    found = read(sheet(LETTER).rotate(degrees, Image.Resampling.BICUBIC, expand=True, fillcolor="white"))
    assert (texts(found), found.rotation) == (LETTER, rotation)
    if degrees == 180:
        (x, y), _, (right, bottom), _ = found.lines[0].corners
        assert x > 0.9 > right and y > bottom > 0.7


@pytest.mark.parametrize(
    "options",
    [{"size": 11}, {"size": 140}, {"paper": "#20242c", "ink": "#ddd"}, {"size": 14, "canvas": (3840, 2160)}],
    ids=["small", "large", "light on dark", "small on a large sheet"],
)
def test_print_of_any_size_and_colour(read, options):
    assert texts(read(sheet(LETTER[2:], **options))) == LETTER[2:]


def test_a_picture_cut_close_to_its_word(read):
    assert texts(read(sheet(["Submit"], 16).crop((15, 18, 70, 34)))) == ["Submit"]


def test_a_long_screenshot_loses_and_doubles_no_line(read):
    lines = [f"Parcel {7294 + 13 * row}" for row in range(60)]
    assert texts(read(sheet(lines, 38, canvas=(1080, 22400), pitch=9.7))) == lines


def test_a_very_wide_line_is_one_line(read):
    line = " ".join(LETTER * 3)
    assert texts(read(sheet([line], 24))) == [line]


def test_a_charts_axis_title_and_lone_digits(read):
    image = sheet([str(digit) for digit in (8, 6, 4, 2, 1)], 18, canvas=(400, 340), pitch=3.4)
    ImageDraw.Draw(image).line((44, 10, 44, 300, 300, 300), "black")
    image.paste(sheet(["Sales in millions"], 16).rotate(90, expand=True), (320, 60))
    found = read(image)
    assert (sorted(texts(found)), found.rotation) == (["1", "2", "4", "6", "8", "Sales in millions"], 0)


def test_one_sign_on_end_does_not_turn_a_picture(read):
    image = Image.linear_gradient("L").resize((800, 600)).convert("RGB")
    image.paste(sheet(["Harbour Hotel"], 30).rotate(90, expand=True), (500, 100))
    found = read(image)
    assert (texts(found), found.rotation) == (["Harbour Hotel"], 0)


def test_labels_beside_tick_boxes_are_kept_and_begin_at_their_letters(read):
    labels = ["Yes", "No", "Debit card", "Oranges"]
    image = sheet([f"       {label}" for label in labels], 20)
    for row in range(len(labels)):
        left, top = 22, 23 + 34 * row
        ImageDraw.Draw(image).rectangle((left, top, left + 19, top + 19), outline="black", width=2)
        ImageDraw.Draw(image).line((left + 4, top + 10, left + 9, top + 15, left + 16, top + 3), "black", 2)
    found = read(image)
    words = [word for line in found.lines for word in line.words if word.text.isalpha()]
    assert [word.text for word in words] == " ".join(labels).split() and not found.unread
    assert min(word.left for word in words) * image.width > 41


def test_a_dusty_sheet_and_photos_have_no_text(read, data):
    chance = np.random.default_rng(1)
    dusty = Image.fromarray(chance.normal(240, 3, (1400, 1000)).astype(np.uint8)).convert("RGB")
    for x, y in chance.integers(50, 950, (12, 2)):
        ImageDraw.Draw(dusty).ellipse((x, y, x + 5, y + 4), "#444")
    photos = [read_picture(data / "formats" / "camera" / name).image for name in ("DSCN0010.jpg", "Canon_40D.jpg")]
    for image in (dusty, Image.new("RGB", (1, 1)), *photos):
        found = read(image)
        assert not found.lines and not found.unread


@pytest.mark.parametrize(
    "lines",
    [
        ["Магазин работает до вечера", "ТОРТ", "Просим закрывать дверь"],  # noqa: RUF001
        ["Το κατάστημα είναι κλειστό", "ΕΞΟΔΟΣ ΚΙΝΔΥΝΟΥ"],  # noqa: RUF001
        ["החנות סגורה היום", "נא לסגור את הדלת", "תודה רבה לכם"],
        ["المتجر مغلق اليوم", "يرجى إغلاق الباب"],
    ],
    ids=["Cyrillic", "Greek", "Hebrew", "Arabic"],
)
def test_another_script_is_not_spelled_and_latin_beside_it_is(read, lines):
    found = read(sheet(["Invoice number 4471", *lines, "Total due 683.40"], 26, DEJAVU))
    assert texts(found) == ["Invoice number 4471", "Total due 683.40"]
    assert len(found.unread) == len(lines)
    alone = read(sheet(lines, 26, DEJAVU))
    assert (alone.lines, len(alone.unread), alone.rotation) == ((), len(lines), 0)


def test_poor_print_and_formulas_are_not_taken_for_another_script(read):
    blurred = np.asarray(sheet(LETTER, 18).convert("L").filter(ImageFilter.GaussianBlur(1.1)))
    noisy = (blurred + np.random.default_rng(0).normal(0, 20, blurred.shape)).clip(0, 255).astype(np.uint8)
    Image.fromarray(noisy).save(file := io.BytesIO(), "JPEG", quality=40)
    found = read(read_picture(file).image)
    assert not found.unread and len(set(texts(found)) & set(LETTER)) >= 4
    formula = "The α-helix is 3 μm long"  # noqa: RUF001
    assert texts(read(sheet([formula], 26, DEJAVU))) == [formula]
