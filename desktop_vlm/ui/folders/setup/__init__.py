"""The parts of the page on which a job is set up."""
