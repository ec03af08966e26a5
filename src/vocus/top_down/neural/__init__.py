"""The default method: linear heads, learned from the examples, on a small pretrained network."""
