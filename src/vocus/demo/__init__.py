"""Generated inputs with known answers: scenes, pop-out displays, videos, scans and a raster."""
