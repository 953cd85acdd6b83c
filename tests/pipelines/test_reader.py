"""The reader's handle, through its child."""

import shutil

import pytest
import yaml

from desktop_vlm import paths
from desktop_vlm.cancel import Cancel
from desktop_vlm.engine import feature_files
from desktop_vlm.errors import Cancelled, DeviceError, ModelError, UsageError
from desktop_vlm.models.bundle import File, Manifest
from desktop_vlm.models.catalogue import READER, reader_for
from desktop_vlm.pictures.loader import read_picture
from desktop_vlm.pipelines.reader import Reader
from desktop_vlm.progress import unreported
from desktop_vlm.worker.specialists import PROCESS
from tests.support.drawn_print import LETTER, sheet, texts
from tests.support.processes import engines

ROWS = [f"Parcel {7294 + 13 * row} is ready" for row in range(24)]


def installed(script="auto", device="auto", cache=False):
    return Reader.installed(script, device, cache, unreported)


def read(image, **options):
    return installed(**options).read(read_picture(image), Cancel())


@pytest.fixture
def install(reader_home, home):
    """Puts the default networks into an empty home as a script's reader, with some of their classes renamed."""

    def copy(script, renamed=None):
        entry = reader_for(script)
        folder = shutil.copytree(reader_home / "models" / READER, paths.model(entry.name))
        if renamed:
            settings = yaml.load((file := folder / "rec" / "inference.yml").read_bytes(), yaml.CSafeLoader)
            characters = settings["PostProcess"]["character_dict"]
            characters[:] = [renamed.get(each, each) for each in characters]
            file.write_text(yaml.dump(settings, Dumper=yaml.CSafeDumper), encoding="utf-8")
            old = Manifest.read(folder)
            files = [File.measure(folder, name, Cancel(), unreported) for name in old.names]
            Manifest(entry.hub_id, old.revision, files).write(folder)
        return folder

    yield copy
    PROCESS.close()


def test_without_a_reader_nothing_is_downloaded(hub):
    assert installed() is None and installed("greek") is None and not hub.requests
    with pytest.raises(UsageError, match="no reader for the script"):
        installed("klingon")


@pytest.mark.parametrize("device", ["cpu", "openvino"])
def test_lines_come_top_first_and_never_change(reader, device):
    reports = []
    found = installed(device=device).read(read_picture(sheet(ROWS)), Cancel(), reports.append)
    assert texts(found) == ROWS and not found.pending and reports
    for each in reports:
        assert each.lines == found.lines[: len(each.lines)] and len(each.lines) + len(each.pending) == len(ROWS)
        assert min(corners[0][1] for corners in each.pending) > each.lines[-1].top


def test_an_accelerator_is_checked_on_print_before_it_reads(install, fault_injector):
    install("latin")
    fault_injector.set(faults={"GPU": "wrong decoder"})
    with pytest.raises(DeviceError, match="wrong results in a check against the CPU"):
        read(sheet(LETTER), device="openvino:gpu")
    fault_injector.set(faults={})
    assert texts(read(sheet(LETTER), device="openvino:gpu")) == LETTER


def test_a_cancel_stops_the_page_and_keeps_the_child(reader):
    cancel = Cancel()
    with pytest.raises(Cancelled):
        installed().read(read_picture(sheet(ROWS * 4)), cancel, lambda _: cancel.set())
    children = engines()
    assert texts(read(sheet(LETTER))) == LETTER and engines() == children


def test_print_is_kept_until_its_picture_is_forgotten(install):
    install("latin")
    picture = read_picture(sheet(LETTER))
    found = read(picture)
    assert not paths.features().exists()
    assert read(picture, cache=True) == found
    PROCESS.close()
    assert read(picture, cache=True) == found and not engines()
    feature_files.forget([picture.key])
    assert not [*paths.features().iterdir()]


def test_a_damaged_network_is_named(install):
    file = install("latin") / "rec" / "inference.onnx"
    with file.open("r+b") as network:
        network.seek(file.stat().st_size // 2)
        network.write(b"\x55" * 64)
    with pytest.raises(ModelError, match="files of ppocr are damaged"):
        read(sheet(LETTER))


def test_another_scripts_reader_is_used_when_named_and_where_it_reads_best(install):
    install("latin")
    image = sheet(["Total due 683.40", "ΕΙΣΟΔΟΣ ΣΤΗ ΘΑΛΑΣΣΑ"], 30, "DejaVuSans.ttf")
    alone, key = read(image), installed().key
    assert texts(alone) == ["Total due 683.40"] and len(alone.unread) == 1
    install("greek", dict(zip("ABEHIKMNOPTXYZ¢", "ΑΒΕΗΙΚΜΝΟΡΤΧΥΖά", strict=True)))
    both = read(image)
    assert texts(both) == ["Total due 683.40", "ΕΙΣΟΔΟΣ ΣΤΗ ΘΑΛΑΣΣΑ"] and not both.unread
    assert installed().key != key == installed("latin").key
    assert texts(read(image, script="greek"))[0] == "\N{GREEK CAPITAL LETTER TAU}otal due 683.40"


def test_print_that_runs_leftwards_is_given_as_it_is_typed(install):
    install("arabic", dict(zip("abdeghmnr", "ابتثجحخدذ", strict=True)))
    (line,) = read(sheet(["bread 12.50 (ham)"], 30), script="arabic").lines
    assert [word.text for word in line.words] == ["(خاح)", "12.50", "تاثذب"]
    assert line.words[0].left > line.words[1].left > line.words[2].left
