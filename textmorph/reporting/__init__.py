"""Showing results: terminal tables, figures and the HTML report. No torch is imported here."""
