"""Hit numbers and detection counts over examples."""
