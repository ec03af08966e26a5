"""The default method: two heads, learned from the examples, on a small pretrained network."""
