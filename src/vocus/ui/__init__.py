"""The local teaching page."""
