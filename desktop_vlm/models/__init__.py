"""The catalogue, downloads, and bundles: models as stored, for no device in particular."""
