"""What was not read of a file is told with each answer about it, also when several are answered together."""

from desktop_vlm.api.model import load
from desktop_vlm.cancel import Cancel
from desktop_vlm.decoding.sampling import Sampling
from desktop_vlm.pictures.loader import read_picture
from desktop_vlm.worker.batch import Batch
from tests.pictures.drawings import save
from tests.support.pictures import noise


def test_a_pictures_notices_go_to_its_own_answers(tiny):
    files = save(noise(1), "TIFF", save_all=True, append_images=[noise(2)]), save(noise(3))
    questions = [("What?", Sampling(2)), ("Why?", Sampling(2))]
    with load(tiny, device="cpu", precision="f32", cache=False) as model:
        batch = Batch(lambda: model._supervisor)
        tickets = [ticket for file in files for ticket in batch.add(read_picture(file), questions, "low", Cancel())]
        answers = batch.finish(Cancel())
    assert ["Only page 1 of 2 was read." in answers[ticket].notices for ticket in tickets] == [True, True, False, False]
