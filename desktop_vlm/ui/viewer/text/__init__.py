"""The print over a picture: reading it in the background, selecting, finding and copying it."""
