"""Points to Scenes, and Regions back to points."""
