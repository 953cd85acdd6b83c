"""PDFs and TIFFs of many pages."""
