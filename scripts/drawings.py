"""Simple drawings and PDFs, for the samples and the screenshots. Run it to draw the samples in assets/ again."""

from pathlib import Path

from PIL import Image, ImageOps, ImageQt
from PySide6.QtCore import QRectF
from PySide6.QtGui import QGuiApplication, QImage, QPageSize, QPainter, QPdfWriter
from PySide6.QtSvg import QSvgRenderer

ROOT = Path(__file__).resolve().parents[1]

_SKY = '<rect width="400" height="300" fill="#a8d8f8"/>'
_LAWN = _SKY + '<rect y="225" width="400" height="75" fill="#62ad55"/>'
_SUN = '<circle cx="340" cy="55" r="28" fill="#ffd84d"/>'
_ROAD = '<rect y="215" width="400" height="50" fill="#55585e"/>'
_SEA = '<rect width="400" height="300" fill="#2583b8"/>'

_DRAWINGS = {
    "apple": '<rect width="400" height="300" fill="#fbf1dc"/><path d="M200 95c-110-50-130 110-45 160 25 12 30 0 45 0s20'
    ' 12 45 0c85-50 65-210-45-160z" fill="#d8342c"/><path d="M200 98q-4-30 8-52" stroke="#5b3a1e" stroke-width="7" '
    'fill="none"/><path d="M206 72q25-40 62-24-20 38-62 24z" fill="#4c9a3f"/>',
    "balloons": _SKY + '<path d="M130 160l70 135M205 135l-5 160M278 165l-78 130" stroke="#555" stroke-width="2"/>'
    '<ellipse cx="125" cy="115" rx="40" ry="50" fill="#e2433a"/><ellipse cx="205" cy="85" rx="40" ry="50" '
    'fill="#ffd84d"/><ellipse cx="283" cy="118" rx="40" ry="50" fill="#3b62d9"/>',
    "car": _LAWN + _ROAD + '<path d="M65 215v-45l55-10 35-45h95l40 45 50'
    ' 12v43z" fill="#d8342c"/><path d="M138 160l24-34h36v34zM208 126h36l28 34h-64z" fill="#e6f4fd"/><g fill="#ccc" '
    'stroke="#222" stroke-width="14"><circle cx="130" cy="217" r="19"/><circle cx="277" cy="217" r="19"/></g>',
    "fish": _SEA + '<path d="M265 150l75-55v110z" fill="#f07c1d"/><ellipse cx="180" cy="150" rx="100" ry="58" '
    'fill="#ff9a33"/><circle cx="122" cy="136" r="9"/><g fill="none" stroke="#d6eefc" stroke-width="3"><circle cx="62" '
    'cy="100" r="9"/><circle cx="48" cy="62" r="13"/></g>',
    "house": _LAWN + _SUN + '<rect x="110" y="135" width="170" height="110" fill="#f6e3b4"/><path d="M92 137l103-80 103'
    ' 80z" fill="#b5402f"/><rect x="178" y="180" width="36" height="65" fill="#6b4423"/><path d="M126 158h36v36h-36z'
    'M230 158h36v36h-36z" fill="#7fc0ee"/>',
    "moon": '<rect width="400" height="300" fill="#141c44"/><circle cx="200" cy="140" r="75" fill="#f7eeb5"/><circle '
    'cx="235" cy="120" r="68" fill="#141c44"/><path d="M50 50h1M330 70h1M300 220h1M70 210h1M360 160h1M260 130h1" '
    'stroke="#fff" stroke-width="6" stroke-linecap="round"/>',
    "mountains": _LAWN + _SUN + '<path d="M0 226l125-165 85 110 55-70 135 125z" fill="#6d7685"/><path d="M125 61l40 52'
    '-24-8-16 18-16-18-24 9z" fill="#fff"/>',
    "sign": _LAWN + '<rect x="194" y="180" width="12" height="85" fill="#777"/><path d="M167 30h66l47 47v66l-47 47h-66'
    'l-47-47V77z" fill="#cf2a27" stroke="#fff" stroke-width="5"/><text x="200" y="127" font-size="48" fill="#fff" '
    'font-family="sans-serif" font-weight="bold" text-anchor="middle">STOP</text>',
    "snowman": _SKY + '<rect y="245" width="400" height="55" fill="#eef4fa"/><g fill="#fff" stroke="#c5d3e0"><circle '
    'cx="200" cy="205" r="62"/><circle cx="200" cy="110" r="42"/></g><path d="M160 76h80v-8h-15V28h-50v40h-15z"/><path '
    'd="M200 110l38 8-38 6z" fill="#f07c1d"/><path d="M185 100h1M214 100h1M200 180h1M200 205h1M200 230h1" '
    'stroke="#222" stroke-width="9" stroke-linecap="round"/>',
    "tree": _LAWN + _SUN + '<rect x="176" y="150" width="28" height="95" fill="#6b4423"/><g fill="#2f8a3c"><circle '
    'cx="190" cy="90" r="55"/><circle cx="140" cy="130" r="44"/><circle cx="240" cy="130" r="44"/></g>',
    "umbrella": '<rect width="400" height="300" fill="#d5dde6"/><path d="M200 140v100a20 20 0 0 1-40 0" fill="none" '
    'stroke="#333" stroke-width="7"/><path d="M85 150a115 100 0 0 1 230 0q-38-25-77 0-38-25-76 0-38-25-77 0z" '
    'fill="#7a45c4"/>',
}


def draw_into(folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    for name, shapes in _DRAWINGS.items():
        _draw(shapes, folder / f"{name}.png", 512)


def draw_street(file: Path) -> None:
    """A stop sign on the left, a car at the bottom, a tree on the right and the sun above it."""

    def placed(name: str, x: int, y: int, scale: float) -> str:
        shapes = _DRAWINGS[name].removeprefix(_LAWN).removeprefix(_SUN).removeprefix(_ROAD)
        return f'<g transform="translate({x} {y}) scale({scale})">{shapes}</g>'

    ground = '<rect y="175" width="400" height="125" fill="#62ad55"/><path d="M0 235h400v55H0z" fill="#55585e"/>'
    shapes = _SKY + _SUN + ground + placed("tree", 225, 70, 0.55) + placed("sign", -35, 80, 0.52)
    _draw(shapes + placed("car", 85, 142, 0.58).replace("#d8342c", "#2f55d4"), file, 1024)


def _draw(shapes: str, file: Path, width: int) -> None:
    size = f'width="{width}" height="{width * 3 // 4}" viewBox="0 0 400 300"'
    QImage.fromData(f'<svg xmlns="http://www.w3.org/2000/svg" {size}>{shapes}</svg>'.encode()).save(str(file))


def draw_timetable(file: Path) -> None:
    lines = [(48, 22, "Harbour ferry"), (82, 12, "Weekdays, from the north pier")]
    lines += [(112 + 22 * row, 12, f"Leaves {hour}:15, arrives {hour}:50") for row, hour in enumerate(range(7, 21, 2))]
    lines += [(306, 9, "Tickets: adults 8.50, children 4.25."), (322, 9, "Bicycles and dogs travel free.")]
    _write_pdf(file, lines, [])


def draw_letter(file: Path) -> None:
    welcome = [(48, 20, "Harbour Clinic"), (70, 10, "12 Quay Street"), (120, 11, "Dear patient,")]
    welcome += [
        (150, 11, "Thank you for registering with us. Your"),
        (166, 11, "first visit is set out on the next page."),
    ]
    visit = [(48, 16, "Your first visit"), (90, 11, "Date: 14 March 2031"), (114, 11, "Time: 10:40")]
    visit += [(138, 11, "Room: 27, second floor"), (186, 11, "Please bring a list of your medicines,")]
    visit += [(202, 11, "and come ten minutes early."), (250, 11, "To change the day, ring 020 7946 0321.")]
    travel = [(48, 16, "Getting here"), (90, 11, "The ferry stops at the north pier."), (114, 11, "Parking is free.")]
    _write_pdf(file, welcome, visit, travel)


def _write_pdf(file: Path, *pages: list[tuple[int, int, str]]) -> None:
    """A line is its baseline, its size and its words."""
    writer = QPdfWriter(str(file))
    writer.setPageSize(QPageSize(QPageSize.PageSizeId.A5))
    with QPainter(writer) as painter:
        for place, lines in enumerate(pages):
            if place:
                writer.newPage()
            texts = "".join(f'<text x="30" y="{y}" font-size="{size}">{text}</text>' for y, size, text in lines)
            svg = (
                f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 280 396" font-family="sans-serif">{texts}</svg>'
            )
            QSvgRenderer(svg.encode()).render(painter, QRectF(painter.viewport()))


def _text(x: float, y: float, size: float, words: str, anchor: str = "start", weight: str = "normal") -> str:
    return f'<text x="{x}" y="{y}" font-size="{size}" text-anchor="{anchor}" font-weight="{weight}">{words}</text>'


def _rendered(shapes: str, width: int, height: int, font: str = "Inter") -> Image.Image:
    size = f'width="{2 * width}" height="{2 * height}" viewBox="0 0 {width} {height}"'
    svg = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="{font}" fill="#1d232b">{shapes}</svg>'
    return ImageQt.fromqimage(QImage.fromData(svg.encode())).convert("RGB")


def _letter() -> Image.Image:
    lines = (
        (190, "Dear patient,"),
        (228, "Thank you for registering with us. Here is your first appointment."),
        (272, "Appointment date: 14 March 2031"),
        (296, "Time: 10:40"),
        (320, "Room: 27, second floor"),
        (364, "Please bring a list of your medicines."),
        (388, "To change the day, ring 020 7946 0321."),  # a number that is set aside for fiction
        (432, "Yours sincerely,"),
        (456, "The reception desk"),
    )
    paper = '<rect width="540" height="600" fill="#fff"/><rect width="540" height="124" fill="#dff1ee"/>'
    head = _text(48, 66, 28, "Harbour Clinic", weight="bold") + _text(48, 94, 14, "12 Quay Street")
    return _rendered(paper + head + "".join(_text(48, y, 14, words) for y, words in lines), 540, 600)


_RECEIPTS = (  # the shop, the date, and each thing with its price in cents. The last one's total is misprinted
    ("Harbour Cafe", "2025-03-14", (("Tomato soup", 650), ("Cheese sandwich", 725), ("Coffee", 325))),
    ("North Pier Books", "2025-03-17", (("Atlas", 2400), ("Notebook", 550), ("Pencils", 250))),
    ("Quay Hardware", "2025-03-21", (("Paint", 1890), ("Brush", 460), ("Screws", 350), ("Tape", 200))),
    ("Lighthouse Bakery", "2025-03-25", (("Rye loaf", 420), ("Apple pie", 880))),
    ("Ferry Flowers", "2025-03-28", (("Tulips", 1200), ("Vase", 1500), ("Card", 300))),
    ("Market Fruit", "2025-03-30", (("Pears", 340), ("Plums", 410), ("Lemons", 150))),
)


def _receipt(shop: str, date: str, things: tuple[tuple[str, int], ...], mistake: int = 0) -> Image.Image:
    """With a tax of a tenth."""
    net = sum(price for _, price in things)
    sums = (("Subtotal", net), ("Tax", net // 10), ("TOTAL", net + net // 10 + mistake))
    shapes = (
        '<rect width="420" height="500" fill="#d9c7ad"/><rect x="50" y="24" width="320" height="452" fill="#fffefa"/>'
    )
    shapes += _text(210, 80, 25, shop, "middle", "bold") + _text(210, 112, 15, f"Date: {date}", "middle")
    y = 140
    for group in (things, sums):
        shapes += f'<path d="M76 {y}H344" stroke="#999"/>'
        for name, price in group:
            y, weight = y + 30, "bold" if name == "TOTAL" else "normal"
            shapes += _text(76, y, 16, name, weight=weight) + _text(344, y, 16, f"${price / 100:.2f}", "end", weight)
        y += 22
    return _rendered(shapes + _text(210, 446, 14, "Thank you", "middle"), 420, 500, "DejaVu Sans Mono")


def _chart() -> Image.Image:
    shapes = '<rect width="560" height="400" fill="#fff"/>' + _text(
        280, 48, 22, "Monthly rainfall in mm", "middle", "bold"
    )
    for place, (month, rain) in enumerate({"March": 42, "April": 88, "May": 61, "June": 35}.items()):
        x, top = 106 + 116 * place, 345 - 2.7 * rain
        shapes += f'<rect x="{x - 38}" y="{top}" width="76" height="{345 - top}" fill="#3f7fdc"/>'
        shapes += _text(x, top - 9, 17, str(rain), "middle") + _text(x, 372, 17, month, "middle")
    return _rendered(shapes + '<path d="M36 345H524" stroke="#555"/>', 560, 400)


def draw_samples(folder: Path) -> None:
    """Print is set in Inter and DejaVu Sans Mono, where they are installed."""

    def save(image: Image.Image, name: str) -> None:
        (file := folder / f"{name}.png").parent.mkdir(parents=True, exist_ok=True)
        (image if name.startswith("lighthouse") else image.quantize(48)).save(file, optimize=True)  # but for gradients

    scene = ImageQt.fromqimage(QImage(str(ROOT / "docs" / "sample.svg"))).convert("RGB")
    pictures = {"lighthouse": scene, "letter": _letter(), "receipt": _receipt(*_RECEIPTS[0]), "chart": _chart()}
    for name, image in pictures.items():
        save(image, name)
        part = ImageOps.fit(image, (480, 270), centering=(0.5, 0.45 if name == "lighthouse" else 0))
        save(ImageOps.pad(image, part.size, color="white") if name == "chart" else part, f"{name}.small")
    for shop, date, things in _RECEIPTS:
        save(_receipt(shop, date, things, mistake=700 * (shop == _RECEIPTS[-1][0])), f"receipts/{date}")
    draw_into(folder / "drawings")


if __name__ == "__main__":
    app = QGuiApplication([])  # for its fonts
    draw_samples(ROOT / "assets" / "samples")
