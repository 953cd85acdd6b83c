"""Folder jobs with a stand-in for the model, whose answers are known from each picture's name."""

import os
import stat
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

from desktop_vlm.cancel import Cancel
from desktop_vlm.decoding.sampling import Sampling
from desktop_vlm.folders import jobs, running
from desktop_vlm.folders.request import JobRequest, Question
from desktop_vlm.types import Answer, Message
from tests.support import pictures

OLD_XMP = """<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description rdf:about="" xmlns:xmp="http://ns.adobe.com/xap/1.0/" xmlns:dc="http://purl.org/dc/elements/1.1/"
 xmp:Rating="4"><dc:subject><rdf:Bag><rdf:li>holiday</rdf:li></rdf:Bag></dc:subject></rdf:Description>
</rdf:RDF></x:xmpmeta>
"""


class FakeModel:
    """Says "A photo of NAME.", or for tags "NAME, thing", or the first choice. `before` is called with each name."""

    def __init__(self, before=lambda name: None, wording="A photo of {}."):
        self.before, self.wording, self.asked = before, wording, []
        self.endings = {}  # for a name, the fields in which its answers differ from the usual

    def generate(self, messages, options, cancel):
        return FakeGeneration(self, *messages, options.sampling, cancel)


@dataclass
class FakeGeneration:
    model: FakeModel
    message: Message
    sampling: Sampling
    cancel: Cancel
    can_be_batched = may_be_revised = False

    @property
    def name(self):
        return Path(self.message.pictures[0].name.replace("\\x", "%")).stem

    def __iter__(self):
        self.model.before(self.name)
        self.cancel.check()
        self.model.asked.append((self.name, self.message.style or self.message.text))
        yield self.text

    @property
    def text(self):
        text = f"{self.name}, thing" if self.message.style == "tags" else self.model.wording.format(self.name)
        return (self.sampling.choices or [text])[0]

    def answer(self):
        answer = Answer(self.message.text, self.text, "end", 0.5, "parrot", "cpu", 1, 9, 5, 0.1, 9.0, (), (), (), 0)
        return replace(answer, **self.model.endings.get(self.name, {}))


def stand_in(model):
    """In place of `cli.captioning.loaded`."""
    return lambda *_: nullcontext(model)


def fill(folder, *names):
    for seed, name in enumerate(names):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        pictures.noise(seed, (8, 8)).save(folder / name)
    return folder


def receipt(date, total="Total EUR"):
    """A drawing for `pdfs.write`."""
    rows = {"Corner Bakery Ltd": "", "Receipt": date, "Bread": "3.20", "Cake": "5.30", total: "8.50"}
    return " ".join(
        f"BT /F 16 Tf 100 {700 - 24 * place} Td ({label}) Tj 250 0 Td ({value}) Tj ET"
        for place, (label, value) in enumerate(rows.items())
    )


def snapshot(folder):
    """Every file's bytes and permissions, hidden ones too; for a link, where it leads."""
    return {
        path.relative_to(folder).as_posix(): (
            os.readlink(path) if path.is_symlink() else (path.read_bytes(), stat.S_IMODE(path.stat().st_mode))  # noqa: PTH115
        )
        for path in folder.rglob("*")
        if not path.is_dir()
    }


def job_of(database, folder, *questions, **options):
    request = JobRequest((folder,), questions or (Question.of_style("short"),), **options)
    return jobs.create(database, request, Cancel())


def run(job, writing=None, fake_model=None, cancel=None):
    model = fake_model or FakeModel()
    return list(running.run(job, lambda: model, cancel or Cancel(), writing))
