"""Results in the forms that people use: spreadsheets, and tables for a paper."""
