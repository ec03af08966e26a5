"""Bottom-up attention: pixels to feature maps, saliency and foci, with a file for each stage."""
