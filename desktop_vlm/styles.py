"""Ready-made requests for a caption. docs/performance.md says how their wording was chosen."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Style:
    prompt: str
    max_tokens: int
    whole_sentences: bool = True


DEFAULT_STYLE = "short"

STYLES = {
    "alt": Style("Describe this image in one sentence.", 96),
    "short": Style("Provide a one-sentence caption for the provided image.", 160),
    "detailed": Style("Describe this image in detail.", 512),
    "tags": Style("List the main objects in this image, separated by commas.", 96, whole_sentences=False),
    "text": Style("Transcribe the text in this image.", 1024, whole_sentences=False),
}
