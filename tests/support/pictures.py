"""Pictures whose content is known because they are drawn here."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont


def disc(colour="red", size=(400, 400)):
    image = Image.new("RGB", size, "white")
    ImageDraw.Draw(image).circle((size[0] / 2, size[1] / 2), min(size) / 3, fill=colour)
    return image


def sign(text):
    image = Image.new("RGB", (500, 300), "white")
    ImageDraw.Draw(image).text((250, 150), text, "black", ImageFont.load_default(90), anchor="mm")
    return image


def page(size, lines=6, height=18):
    image, font = Image.new("RGB", size, "white"), ImageFont.load_default(height)
    ImageDraw.Draw(image).multiline_text((20, 20), "The ferry leaves the harbour at nine.\n" * lines, "black", font)
    return image


def noise(seed=0, size=(64, 64)):
    return Image.fromarray(np.random.RandomState(seed).randint(0, 256, (size[1], size[0], 3)).astype(np.uint8))


def saved(image, path):
    image.save(path)
    return str(path)
