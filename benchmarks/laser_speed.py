"""Points to foci on one thread, beside a plain NumPy projection; time and memory for large scans."""

import tracemalloc

import numpy as np

import vocus
from benchmarks.common import parser, print_table, race
from vocus.demo.rooms import room


def numpy_projection(points, shape):
    """The usual range image: sort by distance, so that the nearest point is written last."""
    height, width = shape
    distance = np.linalg.norm(points[:, :3], axis=1)
    azimuth, elevation = np.arctan2(points[:, 1], points[:, 0]), np.arcsin(points[:, 2] / distance)
    top, bottom = elevation.max(), elevation.min()
    x = ((0.5 - azimuth / (2 * np.pi)) * width).astype(np.int32).clip(0, width - 1)
    y = ((top - elevation) / (top - bottom) * height).astype(np.int32).clip(0, height - 1)
    order = np.argsort(distance)[::-1]
    x, y = x[order], y[order]
    ranges, reflectances = np.zeros(shape, np.float32), np.zeros(shape, np.float32)
    ranges[y, x], reflectances[y, x] = distance[order], points[order, 3]
    return ranges, reflectances


def full_turn(scan):
    """(n, 4) float32: four copies of a quarter scan, each turned by 90 degrees more."""
    copies = [np.column_stack([scan.points, scan.reflectance]).astype(np.float32)]
    for _ in range(3):
        copies.append(copies[-1][:, [1, 0, 2, 3]] * np.float32([-1, 1, 1, 1]))
    return np.ascontiguousarray(np.vstack(copies))


def denser(points, count):
    """`count` points: copies of a scan, each turned a little to the side and up."""
    random, copies = np.random.default_rng(0), -(-count // len(points))
    out = np.empty((copies, len(points), 4), np.float32)
    for copy in out:
        side, rise = random.uniform(-0.004, 0.004, 2)
        copy[:] = points @ np.float32([[1, side, 0, 0], [-side, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]])
        copy[:, 2] += np.float32(rise) * np.hypot(points[:, 0], points[:, 1])
    return out.reshape(-1, 4)[:count]


def to_foci(points, target=None):
    return vocus.search(vocus.Scan(points), target, foci=5)


def small_scan_row(name, points, target, rounds):
    scan = vocus.Scan(points)
    shape, foci = scan.to_scene().shape, vocus.search(scan, foci=5)
    peer, render, bottom_up = race(
        lambda: numpy_projection(points, shape),
        lambda: vocus.Scan(points).to_scene(),
        lambda: to_foci(points),
        rounds=rounds,
    )
    taught, locate = race(lambda: to_foci(points, target), lambda: scan.locate(foci), rounds=rounds)
    times = [1e3 * seconds for seconds in (peer, render, bottom_up, taught, locate)]
    return [name, f"{len(points):,}", f"{shape[1]}×{shape[0]}", *times, peer / render, peer / bottom_up]


def large_scan_row(points):
    shape = vocus.Scan(points).to_scene().shape
    (seconds,) = race(lambda: to_foci(points), rounds=2)
    tracemalloc.start()
    to_foci(points)
    extra = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    size = f"{shape[1]}×{shape[0]}"
    return [f"{len(points):,}", size, 1e3 * seconds, 1e9 * seconds / len(points), 1 + extra / points.nbytes]


def main():
    arguments = parser(__doc__).parse_args()
    vocus.set_threads(1)
    chair = vocus.learn(
        [room(seed).example() for seed in range(2 if arguments.quick else 5)], method="appearance"
    )
    scans = [("Generated room", full_turn(room(9, crates=3).scan), chair)]
    if arguments.data and not arguments.quick:
        from benchmarks.laser_kitti import read_cars, teaching

        car = vocus.learn(teaching(read_cars(arguments.data)[0]), method="appearance")
        kitti = vocus.read_scan(arguments.data / "laser/kitti/scans/000060.laz")
        nuscenes = np.fromfile(arguments.data / "laser/files/nuscenes_LIDAR_TOP.pcd.bin", "<f4").reshape(
            -1, 5
        )
        nuscenes = nuscenes[np.linalg.norm(nuscenes[:, :3], axis=1) > 1]
        scans += [("nuScenes", nuscenes, car), ("KITTI, four copies", full_turn(kitti), car)]
    header = ["Scan", "Points", "Picture", "NumPy projection, ms", "Rendering, ms", "To foci, ms"]
    header += ["To taught foci, ms", "Locate 5, ms", "NumPy / rendering", "NumPy / to foci"]
    print_table(header, (small_scan_row(*scan, 2 if arguments.quick else 40) for scan in scans))
    counts = [500_000] if arguments.quick else [1_250_000, 5_000_000, 20_000_000]
    header = ["Points", "Picture", "To foci, ms", "ns per point", "Peak memory, with the points / points"]
    print_table(header, (large_scan_row(denser(scans[-1][1], count)) for count in counts))


if __name__ == "__main__":
    main()
