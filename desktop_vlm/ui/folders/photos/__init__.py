"""A folder as a photo library: search by meaning, stars, ranking, and copies and bursts."""
