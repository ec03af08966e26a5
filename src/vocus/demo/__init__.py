"""Generated scenes and pop-out displays."""
