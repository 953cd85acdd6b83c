"""Taking a photo with the computer's camera."""
