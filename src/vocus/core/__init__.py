"""The values that all packages share: scenes, regions, examples, boxes and stored files."""
