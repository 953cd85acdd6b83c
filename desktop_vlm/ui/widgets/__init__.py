"""Controls, dialogs and the theme that all screens share."""
