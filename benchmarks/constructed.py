"""Pictures whose relations are known because they were made so: copies, bursts, and look-alikes that are neither."""

import io
import random
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta

from PIL import ExifTags, Image, ImageChops, ImageDraw, ImageEnhance

File = tuple[str, bytes]  # the end of a name, and the content


def saved(image: Image.Image, format: str = "JPEG", **options: object) -> bytes:
    image.save(file := io.BytesIO(), format, **options)
    return file.getvalue()


def scaled(image: Image.Image, factor: float, rng: random.Random) -> Image.Image:
    resampling = rng.choice([Image.Resampling.BILINEAR, Image.Resampling.BICUBIC, Image.Resampling.LANCZOS])
    return image.resize((round(image.width * factor), round(image.height * factor)), resampling)


def cropped(image: Image.Image, most: float, rng: random.Random) -> Image.Image:
    left, top, right, bottom = (round(rng.uniform(0, most) * side) for side in image.size * 2)
    return image.crop((left, top, image.width - right, image.height - bottom))


COPIES: dict[str, Callable[[Image.Image, random.Random], File]] = {
    "resized": lambda image, rng: (".jpg", saved(scaled(image, rng.uniform(0.3, 0.8), rng), quality=85)),
    "recompressed": lambda image, rng: (".jpg", saved(image, quality=rng.randint(20, 60))),
    "converted": lambda image, rng: (".webp", saved(image, "WEBP", quality=rng.randint(50, 80))),
    "cropped": lambda image, rng: (".jpg", saved(cropped(image, 0.12, rng), quality=90)),
    "all three": lambda image, rng: (
        ".jpg",
        saved(scaled(cropped(image, 0.08, rng), rng.uniform(0.5, 0.9), rng), quality=rng.randint(40, 75)),
    ),
}


def dated(image: Image.Image, seconds: float) -> bytes:
    exif, when = Image.Exif(), datetime(2024, 5, 1) + timedelta(seconds=seconds)
    exif[ExifTags.Base.Model] = "Camera"
    details = exif.get_ifd(ExifTags.IFD.Exif)
    details[ExifTags.Base.DateTimeOriginal] = when.strftime("%Y:%m:%d %H:%M:%S")
    details[ExifTags.Base.SubsecTimeOriginal] = when.strftime("%f")[:2]
    return saved(image, quality=92, exif=exif)


def next_frame(image: Image.Image, rng: random.Random) -> Image.Image:
    """The camera has turned and shifted a little, a part of the scene has moved, and the light has changed."""
    width, height = image.size
    frame, left, top = image.copy(), rng.randint(width // 5, width // 2), rng.randint(height // 5, height // 2)
    frame.paste(image.crop((left, top, left + width // 4, top + height // 3)), (left + width // 25, top))
    frame = frame.rotate(rng.uniform(-2, 2), Image.Resampling.BICUBIC)
    left, top = round(rng.uniform(0.02, 0.1) * width), round(rng.uniform(0.02, 0.1) * height)
    frame = frame.crop((left, top, left + round(0.88 * width), top + round(0.88 * height)))
    return ImageEnhance.Brightness(frame).enhance(rng.uniform(0.9, 1.1))


def look_alikes(rng: random.Random, each: int) -> Iterator[tuple[str, Image.Image]]:
    """Sets of different pictures from one template: some differ by a single figure."""
    words = ["invoice", "meeting", "report", "draft", "notes", "budget", "travel", "order", "reply", "summary"]
    lines = [" ".join(rng.choices(words, k=7)) for _ in range(24)]
    for number, figure in enumerate(rng.sample(range(100, 1000), each)):
        screen = Image.new("RGB", (1280, 800), "white")
        draw = ImageDraw.Draw(screen)
        draw.rectangle((0, 0, 1280, 48), "#24456b")
        draw.rectangle((0, 48, 220, 800), "#e4e7ec")
        for row, line in enumerate(lines):
            draw.text((250, 70 + 29 * row), f"{line} {figure}" if row == 9 else line, "black", font_size=16)
        yield f"screenshot {number}", screen

        receipt = Image.new("RGB", (420, 760), "#f6f4ee")
        draw = ImageDraw.Draw(receipt)
        draw.text((110, 30), "CORNER SHOP", "black", font_size=30)
        for row, word in enumerate(words):
            draw.text((40, 120 + 44 * row), word.upper(), "black", font_size=22)
            draw.text((310, 120 + 44 * row), f"{rng.uniform(1, 9):.2f}", "black", font_size=22)
        yield f"receipt {number}", receipt

        chart = Image.new("RGB", (800, 560), "white")
        draw = ImageDraw.Draw(chart)
        draw.line((70, 40, 70, 500, 760, 500), "black", 2)
        for column, word in enumerate(words[:6]):
            top = 120 + 50 * column + (14 * number if column == 2 else 0)
            draw.rectangle((100 + 110 * column, top, 170 + 110 * column, 498), "#2f78d0")
            draw.text((100 + 110 * column, 510), word, "black", font_size=16)
        yield f"chart {number}", chart

        grain = Image.frombytes("L", (620, 877), rng.randbytes(620 * 877)).point(lambda level: level // 32)
        light = Image.linear_gradient("L").resize(grain.size).point(lambda level: 235 + level // 24)
        yield f"blank page {number}", ImageChops.add(light, grain).convert("RGB")
