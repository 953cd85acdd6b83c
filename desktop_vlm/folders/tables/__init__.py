"""A job's answers as a table, a row for each picture: CSV, an Excel workbook, or JSON Lines."""
