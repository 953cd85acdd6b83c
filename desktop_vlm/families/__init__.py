"""One module for each kind of model: its config, its tiles, its prompt and its networks."""
