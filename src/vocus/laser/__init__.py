"""Laser scans and depth images: render points to pictures that can be searched, and find regions in space.

`scan` has the public type. Rendering goes from `framing` (choose the view) through `projection`,
`zbuffer` and `gaps` to `shading`, and `locating` goes back from a box to its points.
"""
