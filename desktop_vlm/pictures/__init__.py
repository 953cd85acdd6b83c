"""The one picture loader, for the preview and the model alike."""
