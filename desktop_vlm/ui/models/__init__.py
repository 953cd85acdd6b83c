"""The loaded model, the Models page and the first run."""
