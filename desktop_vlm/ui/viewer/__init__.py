"""The pictures on show: opening, zooming, regions and PDF pages."""
