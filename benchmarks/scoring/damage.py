"""Damaged copies of photos, and constructed photos of a page on a table. What is wrong with each is known."""

import io
import random
from collections.abc import Callable, Collection

import numpy as np
from PIL import Image, ImageEnhance, ImageFilter

SIDES = ("left", "top", "right", "bottom")
Damage = Callable[[Image.Image], Image.Image]


def saved(image: Image.Image) -> Image.Image:
    """As a camera would store it."""
    image.save(file := io.BytesIO(), "JPEG", quality=90)
    return Image.open(file).convert("RGB")


def blurred(share: float) -> Damage:
    """By a Gaussian whose deviation is this share of the longer side."""
    return lambda image: image.filter(ImageFilter.GaussianBlur(share * max(image.size)))


def shaken(share: float) -> Damage:
    """By a movement along the width, of this share of the longer side."""
    return lambda image: image.filter(ImageFilter.BoxBlur((share * max(image.size) / 2, 0)))


def exposed(factor: float) -> Damage:
    return lambda image: ImageEnhance.Brightness(image).enhance(factor)


def curved(gamma: float) -> Damage:
    return lambda image: image.point(lambda level: round(255 * (level / 255) ** gamma))


# By the advice that the strong ones call for, and then by name.
MILD = {
    "blurred": {"blur 0.25%": blurred(0.0025), "shake 1%": shaken(0.01)},
    "dark": {"levels x0.6": exposed(0.6), "gamma 2": curved(2)},
    "bright": {"levels x1.6": exposed(1.6)},
}
STRONG = {
    "blurred": {"blur 0.8%": blurred(0.008), "shake 3%": shaken(0.03)},
    "dark": {"levels x0.25": exposed(0.25)},
    "bright": {"levels x3": exposed(3)},
}


def on_a_table(page: Image.Image, cut: Collection[str], seed: int) -> Image.Image:
    """The page, a little turned and unevenly lit, with a sixth to a third of it beyond each side in `cut`."""
    chance, noise = random.Random(seed), np.random.default_rng(seed)
    width, height = chance.choice([(960, 720), (720, 960), (1280, 720)])
    scale = chance.uniform(0.62, 0.8) * min(width / page.width, height / page.height)
    sheet = page.convert("RGBA").resize(
        (round(page.width * scale), round(page.height * scale)), Image.Resampling.LANCZOS
    )
    sheet = sheet.rotate(chance.uniform(-7, 7), Image.Resampling.BICUBIC, expand=True)

    def start(room: int, size: int, before: str, after: str) -> int:
        beyond = round(size * chance.uniform(1 / 6, 1 / 3))
        return -beyond if before in cut else room - size + beyond if after in cut else (room - size) // 2

    colour = chance.choice(
        [(120, 80, 45), (165, 125, 80), (40, 40, 45), (110, 112, 115), (45, 80, 110), (150, 150, 145)]
    )
    grain = Image.fromarray(noise.normal(0, chance.choice([0, 5, 10]), (90, 6)).astype(np.float32))
    table = np.asarray(grain.resize((width, height), Image.Resampling.BICUBIC))[..., None] + colour
    photo = Image.fromarray(table.clip(0, 255).astype(np.uint8))
    photo.paste(
        sheet, (start(width, sheet.width, "left", "right"), start(height, sheet.height, "top", "bottom")), sheet
    )
    across, down = (np.linspace(-1, 1, size) * chance.uniform(-0.08, 0.08) for size in (width, height))
    light = chance.uniform(0.7, 0.92) * (1 + across + down[:, None])[..., None] * (1, 1, chance.uniform(0.88, 1))
    lit = np.asarray(photo.filter(ImageFilter.GaussianBlur(0.6))) * light + noise.normal(0, 2, (height, width, 1))
    return saved(Image.fromarray(lit.clip(0, 255).astype(np.uint8)))
