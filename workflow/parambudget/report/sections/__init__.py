"""One module for each section of the report. contents.py puts them in order."""
