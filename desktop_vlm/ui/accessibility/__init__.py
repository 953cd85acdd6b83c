"""Use without sight or a mouse."""
