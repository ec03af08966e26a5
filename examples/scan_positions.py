"""Teach an object from laser scans with 3D boxes, then say where it is in a new scan.

    python examples/scan_positions.py

It works on generated rooms. `vocus.read_scan("room.pcd")` or `vocus.Scan(points)` gives yours.
"""

import vocus
from vocus.demo.rooms import room

rooms = [room(seed, crates=2) for seed in range(5)]
# A 3D box is its center x y z, its length, width and height, and its yaw.
examples = [vocus.example_from_3d_boxes(one.scan, one.chairs, label="chair") for one in rooms]
target = vocus.learn(examples, method="appearance")

scan = room(seed=20, crates=2).scan
found = vocus.search(scan, target, foci=1)
places = scan.locate(found)

for label, (x, y, z), distance in zip(found.label, places.position, places.distance, strict=True):
    print(f"{label} at x {x:.2f} y {y:.2f} z {z:.2f}, {distance:.2f} m away")
