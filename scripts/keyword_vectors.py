"""Write the text vectors that come with the app. Run it after a change to assets/keywords/keywords.txt.

python scripts/keyword_vectors.py
"""

from desktop_vlm import paths
from desktop_vlm.cancel import Cancel
from desktop_vlm.files import write_whole
from desktop_vlm.pipelines.embedder import Embedder
from desktop_vlm.pipelines.keywords import vectors
from desktop_vlm.pipelines.keywords.vocabulary import built_in
from desktop_vlm.progress import unreported


def main() -> None:
    embedder, texts = (
        Embedder.get("cpu", False, unreported, Cancel()),
        vectors.texts_of([vectors.NEUTRAL, *built_in().keywords]),
    )
    write_whole(
        file := paths.asset(vectors.SHIPPED), vectors.pack(embedder.space, texts, embedder.texts(texts, Cancel()))
    )
    print(f"Wrote {len(texts):,} vectors to {file}.")


if __name__ == "__main__":
    main()
