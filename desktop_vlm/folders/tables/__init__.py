"""A job's answers as a table, a row for each picture: CSV for spreadsheets, or JSON Lines."""
