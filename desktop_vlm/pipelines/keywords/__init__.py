"""Keywords for a picture, from a vocabulary: ours, or a list of the person's own."""
