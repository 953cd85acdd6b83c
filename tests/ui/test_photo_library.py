"""Searching, ranking and grouping a folder's page with the real SigLIP 2, and with no caption or language model."""

from PIL import Image, ImageFilter
from PySide6.QtCore import Qt

from desktop_vlm import paths
from desktop_vlm.folders.ratings import Rating, RatingReader
from desktop_vlm.history.job_results import Cell
from desktop_vlm.settings import save_settings
from desktop_vlm.worker import specialists
from scripts.drawings import draw_street
from tests.support import letters, pictures
from tests.support.folder_window import answer_dialog, choose, dialog_of, names, open_folder, press_keys, save_as
from tests.support.window import PATIENCE, click


def settle(qtbot, window):
    photos, model = window.folders.photos, window.folders.review.results_model
    qtbot.waitUntil(
        lambda: not (photos.indexer.stage or photos.finder.is_busy or photos.stars.is_saving) and model.is_listed,
        timeout=PATIENCE,
    )


def search(qtbot, window, words):
    press_keys(qtbot, window, "Ctrl+F")
    window.focusWidget().setText(words)
    press_keys(qtbot, window, "Return")
    settle(qtbot, window)
    return names(window.folders.review)


def kept():
    return [file for folder in (paths.features(), paths.index()) for file in folder.rglob("*") if file.is_file()]


def test_the_search_joins_meaning_captions_names_and_print_and_private_mode_keeps_none_of_it(
    qtbot, open_window, reader, with_embedder, tmp_path
):
    (folder := tmp_path / "mixed").mkdir()
    pictures.saved(pictures.disc("blue"), folder / "1.png")
    draw_street(folder / "2.png")
    pictures.saved(pictures.sign("Bakery"), folder / "3.png")
    letters.pdf(folder / "4.pdf")
    pictures.saved(pictures.disc("green"), folder / "5 carpet.png")
    (folder / "6.jpg").write_bytes(b"damaged")
    save_settings(is_private=True, device="cpu")
    review = open_folder(qtbot, window := open_window("smolvlm-256m"), folder)
    photos, results = window.folders.photos, review.results_model.job.results
    assert not photos.indexer.has_begun and not window.model_controller.is_wanted
    assert search(qtbot, window, "a red car beside a stop sign") == ["2.png"]
    assert search(qtbot, window, "un cercle bleu")[0] == "1.png"
    assert search(qtbot, window, '"bakery"') == ["3.png"]
    assert "In the print" in review.grid.currentIndex().data(Qt.ItemDataRole.AccessibleTextRole)
    assert search(qtbot, window, '"amount due: 41.20"') == ["4.pdf"]  # on its third page
    results.record(results.ids()[0], 0, Cell("A wheel of a car."))
    assert {*search(qtbot, window, "car")} >= {"1.png", "5 carpet.png"}
    results.record(results.ids()[4], 0, Cell("A red car beside a stop sign."))
    assert search(qtbot, window, "a red car beside a stop sign") == ["5 carpet.png", "2.png"]
    click(qtbot, review.tools.photo_button)
    choose("Search only captions and names")
    settle(qtbot, window)
    assert names(review) == ["5 carpet.png"]
    click(qtbot, review.tools.photo_button)
    choose("Search inside the pictures too")
    assert not search(qtbot, window, "a giraffe")
    qtbot.waitUntil(lambda: review.empty.button.text() == "Show the closest pictures")
    click(qtbot, review.empty.button)
    settle(qtbot, window)
    assert len(names(review)) == 5
    assert not kept()
    window.close()
    specialists.PROCESS.close()


def test_a_shoot_is_ranked_grouped_and_fitted_to_a_taste_and_a_persons_stars_stay(
    qtbot, open_window, with_embedder, tmp_path
):
    def order():
        settle(qtbot, window)
        return names(review)

    def give(name, stars):
        review.grid.go_to(order().index(name))
        press_keys(qtbot, window, stars)

    (folder := tmp_path / "shoot").mkdir()
    draw_street(tmp_path / "street.png")
    with Image.open(tmp_path / "street.png") as street:
        for second, blur in enumerate((3, 0)):
            exif = Image.Exif()
            exif.get_ifd(0x8769)[0x9003] = f"2024:05:01 10:00:0{second}"
            street.convert("RGB").filter(ImageFilter.GaussianBlur(blur)).save(folder / f"frame{second}.jpg", exif=exif)
    pictures.saved(disc := pictures.disc("red"), folder / "disc.png")
    pictures.saved(disc.resize((200, 200)), folder / "a small disc.png")
    pictures.saved(pictures.noise(), folder / "noise.png")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    save_settings(device="cpu")
    review = open_folder(qtbot, window := open_window("smolvlm-256m"), folder, "tags")
    press_keys(qtbot, window, "Ctrl+Shift+S")
    assert order().index("frame1.jpg") < order().index("frame0.jpg") and kept()
    marks = review.grid.marks(review.results_model.pictures[0])
    assert marks.suggested and not marks.stars and "suggested" in marks.spoken

    press_keys(qtbot, window, "Ctrl+Shift+U")
    assert order() == ["disc.png", "a small disc.png", "frame1.jpg", "frame0.jpg"]
    assert [review.grid.cell_of(position, 0).row() for position in range(4)] == [0, 0, 1, 1]
    press_keys(qtbot, window, "End C")
    assert order() == ["frame1.jpg", "frame0.jpg"]
    assert review.grid.marks(review.results_model.pictures[0]).remark == "Best of 2"
    press_keys(qtbot, window, "Esc")
    assert len(order()) == 4
    press_keys(qtbot, window, "Home Shift+F10")
    choose("Select all but the best")
    assert names(review, review.selection.pictures) == ["a small disc.png", "frame0.jpg"]
    qtbot.waitUntil(lambda: review.current_row is not None)
    press_keys(qtbot, window, "Ctrl+M")
    assert order()[:2] == ["disc.png", "a small disc.png"]
    remarks = [review.grid.marks(picture).remark for picture in review.results_model.pictures]
    assert (remarks[:2], remarks[-1]) == (["", ""], "Less alike")
    press_keys(qtbot, window, "Esc Ctrl+Shift+Y")
    assert "press 1 to 5" in window.banner_text.text()
    assert {path: path.read_bytes() for path in folder.iterdir()} == before

    (table := tmp_path / "ratings.csv").write_text("image;score\nnoise.png;9,5\nframe1.jpg;2\ndisc.png;1\ngone.png;3\n")
    save_as(table)
    click(qtbot, review.tools.photo_button)
    choose("Learn from a table of ratings…")
    qtbot.waitUntil(lambda: "learnt from 3 pictures" in window.banner_text.text(), timeout=PATIENCE)
    assert "gone.png" in window.banner_text.text() and order().index("noise.png") < order().index("disc.png")

    for discs, frames in ("51", "15"):
        give("disc.png", discs)
        give("frame1.jpg", frames)
        press_keys(qtbot, window, "Ctrl+Shift+Y")
        assert (order().index("a small disc.png") < order().index("frame1.jpg")) == (discs > frames)
    click(qtbot, review.tools.photo_button)
    choose("Write suggested stars…")
    click(qtbot, dialog_of(qtbot).answers[1])
    settle(qtbot, window)
    ratings = {path.name: RatingReader().read(path) for path in before}
    assert (ratings.pop("disc.png"), ratings.pop("frame1.jpg")) == (Rating(1, False), Rating(5, False))
    assert all(rating.is_ours for rating in ratings.values())
    click(qtbot, review.tools.photo_button)
    answer_dialog("Undo stars")
    choose("Undo written stars…")
    qtbot.waitUntil(lambda: {path.name for path in folder.glob("*.xmp")} == {"disc.xmp", "frame1.xmp"})
