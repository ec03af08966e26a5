"""One module for each label format. `labels/collecting.py` recognizes a file and calls its module."""
