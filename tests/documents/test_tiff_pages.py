"""TIFFs of many pages."""

import io

import pytest
from PIL import Image, ImageDraw, TiffImagePlugin

from desktop_vlm.cancel import Cancel
from desktop_vlm.documents.loader import each_page, open_document, text_layer_of, thumbnail_of
from tests.support import pictures


def tiff(*directories, **options):
    with TiffImagePlugin.AppendingTiffWriter(file := io.BytesIO(), True) as writer:
        for image, tags in directories:
            image.save(writer, "TIFF", tiffinfo=tags, **options)
            writer.newFrame()
    return file.getvalue()


@pytest.mark.parametrize("options", [{}, {"compression": "tiff_lzw"}, {"big_tiff": True}], ids=str)
@pytest.mark.parametrize("is_file", [True, False])
def test_each_page_is_upright_and_copies_and_masks_are_no_pages(tmp_path, options, is_file):
    pages = [pictures.noise(seed, (40, 30)) for seed in range(3)]
    content = tiff(
        (pages[0].reduce(2), {254: 1}),
        (pages[0], {}),
        (Image.new("1", (40, 30)), {254: 4}),
        (pages[1].transpose(Image.Transpose.ROTATE_90), {274: 6}),
        (pages[2].rotate(180), {274: 3}),
        **options,
    )
    (tmp_path / "a.tif").write_bytes(content)
    picture = open_document(tmp_path / "a.tif" if is_file else content)
    found = list(each_page(picture, Cancel()))
    assert [(page.page, page.pages, page.notices) for page in found] == [(1, 3, ()), (2, 3, ()), (3, 3, ())]
    assert [page.image.tobytes() for page in found] == [page.tobytes() for page in pages]
    assert thumbnail_of(picture, 2, 20, Cancel()).size == (20, 15) and text_layer_of(picture, 2, Cancel()) == ()


@pytest.mark.parametrize("count", [1, 2])
@pytest.mark.parametrize("orientation", [1, 6])
def test_a_circle_on_a_fax_is_round(count, orientation):
    page = Image.new("1", (408, 196), 1)  # two inches square
    ImageDraw.Draw(page).ellipse((0, 0, 203, 97), fill=0)
    content = tiff(*[(page, {274: orientation})] * count, compression="group4", dpi=(204, 98))
    for each in each_page(open_document(content), Cancel()):
        left, top, right, bottom = each.image.convert("L").point(lambda level: level < 128).getbbox()
        assert each.image.size == (408, 408) and (right - left, bottom - top) == pytest.approx((204, 204), abs=2)


def test_a_damaged_page_does_not_lose_the_others_and_a_cut_is_noticed():
    pages = [(pictures.noise(seed), {}) for seed in range(4)]
    content = bytearray(tiff(*pages, compression="tiff_adobe_deflate"))
    content[20:2000] = bytes(1980)
    picture, faults = open_document(bytes(content[:-6000]), "a.tif"), []
    assert picture.notices == ("The file is cut off or damaged after page 3.",)
    assert [page.page for page in each_page(picture, Cancel(), lambda _, fault: faults.append(str(fault)))] == [2, 3]
    assert len(faults) == 1 and faults[0].startswith("Page 1 of a.tif is cut off or damaged")
