"""Scoring pictures: appeal, sharpness, exposure, subject, completeness and category; and advice at the camera."""
