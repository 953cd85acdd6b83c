"""Plain functions that combine models. They know nothing of processes or of how anything is stored."""
