"""Folder jobs with a stand-in for the model, whose answers are known from each picture's name."""

import os
import stat
from dataclasses import replace
from pathlib import Path

from desktop_vlm.cancel import Cancel
from desktop_vlm.folders import jobs, running
from desktop_vlm.folders.request import JobRequest, Question
from desktop_vlm.types import Answer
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

    def batch(self):
        return None

    def ask(self, picture, questions, detail, cancel):
        name = Path(picture.name.replace("\\x", "%")).stem
        for question in questions:
            self.before(name)
            cancel.check()
            self.asked.append((name, question.heading))
            text = f"{name}, thing" if question.is_tags else self.wording.format(name)
            text = (question.sampling.choices or [text])[0]
            yield text
            answer = Answer(question.text, text, "end", 0.5, "parrot", "cpu", 1, 9, 5, 0.1, 9.0, (), (), (), 0)
            yield replace(answer, **self.endings.get(name, {}))


def fill(folder, *names):
    for seed, name in enumerate(names):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        pictures.noise(seed, (8, 8)).save(folder / name)
    return folder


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
    return list(running.run(job, fake_model or FakeModel(), cancel or Cancel(), writing))
