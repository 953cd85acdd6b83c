"""Search by meaning, and groups of copies and bursts, over an index that is kept by content."""
