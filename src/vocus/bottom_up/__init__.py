"""From a Scene to maps to foci, one file per stage of the papers."""
