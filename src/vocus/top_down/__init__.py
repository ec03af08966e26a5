"""What is learned about an object, and the search for it."""
