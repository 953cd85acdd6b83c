"""Pages that are drawn together with the lines that a faultless reader would find on them."""

import textwrap
from dataclasses import replace

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from desktop_vlm.page import Line, Print, Word, corners_of
from desktop_vlm.pipelines.layout.assembly import Layout
from desktop_vlm.pipelines.layout.codes import find_codes

LIBRARY = (
    "The village library will close for two weeks in March while the roof is mended. Books that fall due in that "
    "time may be kept until April without a fine."
)
FOOTBALL = (
    "The football club has won its first match of the season by three goals to one. Training moves to Thursday "
    "evenings from next month, and new players of any age are welcome."
)
BRIDGE = (
    "Councillors agreed on Monday to repair the footbridge over the river. Work should begin in early summer and is "
    "expected to take six weeks, during which a ferry will run."
)


class Sheet:
    def __init__(self, width=900, height=600, size=20):
        self.image, self.size, self.lines, self.rotation = Image.new("L", (width, height), 255), size, [], 0
        self.pen = ImageDraw.Draw(self.image)

    def write(self, x, y, text, align="left", size=None, said=None):
        """`said` is what the reader makes of it, word for word. Gives where it ends."""
        size = size or self.size
        font = ImageFont.load_default(size)
        x -= font.getlength(text) * {"left": 0, "centre": 0.5, "right": 1}[align]
        self.pen.text((x, y), text, 0, font)
        words, start = [], 0
        for word, spelled in zip(text.split(), (said or text).split(), strict=True):
            start = text.index(word, start)
            left, right = (x + font.getlength(text[:end]) for end in (start, start + len(word)))
            words.append(Word(spelled, 1.0, corners=self.corners(left, y, right, y + 1.25 * size)))
            start += len(word)
        self.add(words)
        return x + font.getlength(text)

    def add(self, words):
        corners = (words[0].corners[0], *words[-1].corners[1:3], words[0].corners[3])
        self.lines.append(Line(" ".join(word.text for word in words), 1.0, tuple(words), corners=corners))

    def run_together(self, count):
        """The last lines become one, as when the reader does not stop at a gap."""
        self.lines, last = self.lines[:-count], self.lines[-count:]
        self.add([word for line in last for word in line.words])

    def stack(self, x, y, lines, pitch=1.4, **options):
        """Gives where the next line would be."""
        for line in lines:
            if line:
                self.write(x, y, line, **options)
            y += pitch * self.size
        return y

    def prose(self, x, y, letters, *paragraphs, pitch=1.4):
        for text in paragraphs:
            y = self.stack(x, y, textwrap.wrap(text, letters), pitch) + 0.8 * self.size
        return y

    def corners(self, left, top, right, bottom):
        width, height = self.image.size
        return corners_of(left / width, top / height, right / width, bottom / height)

    def view(self, corners, size, rotation=0):
        """As a picture of this size shows it, with the sheet's corners at these shares of it."""
        square = np.array(corners_of(0, 0, 1, 1))
        forwards, backwards = (
            _homography(square, corners),
            _homography(np.multiply(corners, size), square * self.image.size),
        )
        factors = backwards.ravel()[:8].tolist()
        self.image = self.image.transform(
            size, Image.Transform.PERSPECTIVE, factors, Image.Resampling.BICUBIC, fillcolor=90
        )

        def moved(placed):
            points = np.c_[placed.corners, np.ones(4)] @ forwards.T
            return replace(placed, corners=tuple(map(tuple, (points[:, :2] / points[:, 2:]).tolist())))

        self.lines = [replace(moved(line), words=tuple(map(moved, line.words))) for line in self.lines]
        self.rotation = rotation
        return self

    def layout(self, found=None):
        return Layout(found or self.print(), self.image.size, self.image, find_codes(self.image))

    def print(self):
        return Print(tuple(self.lines), self.rotation)

    def page(self):
        layout = self.layout()
        return layout.page(layout.blocks(layout.pieces(self.lines)))


def _homography(sources, targets):
    rows = []
    for (x, y), (u, v) in zip(sources, targets, strict=True):
        rows += [[x, y, 1, 0, 0, 0, -u * x, -u * y], [0, 0, 0, x, y, 1, -v * x, -v * y]]
    return np.append(np.linalg.solve(rows, np.ravel(targets)), 1).reshape(3, 3)


def _seen(corners, rotation=0):
    def view(sheet):
        width, height = (round(1.25 * side) for side in sheet.image.size)
        return sheet.view(corners, (height, width) if rotation % 180 else (width, height), rotation)

    return view


VIEWS = {
    "clean": lambda sheet: sheet,
    "upside down": _seen([(0.9, 0.9), (0.1, 0.9), (0.1, 0.1), (0.9, 0.1)], 180),
    "on its side": _seen([(0.1, 0.9), (0.1, 0.1), (0.9, 0.1), (0.9, 0.9)], 90),
    "skewed": _seen([(0.13, 0.04), (0.93, 0.16), (0.87, 0.96), (0.07, 0.84)]),
    "from below": _seen([(0.17, 0.1), (0.84, 0.11), (0.96, 0.93), (0.04, 0.9)]),
    "from the side": _seen([(0.08, 0.04), (0.9, 0.15), (0.92, 0.85), (0.07, 0.97)]),
}
