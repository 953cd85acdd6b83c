"""The pane in which captions and tags are edited, one picture or many at a time."""
