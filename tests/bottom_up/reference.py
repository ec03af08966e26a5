"""Bottom-up attention in plain NumPy."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

PROTOTYPES = [(0, 127), (127, 0), (255, 127), (127, 255)]


def block_means(pixels, block, shape):
    result = pixels
    for axis, count in enumerate(shape):
        starts = np.arange(count) * (pixels.shape[axis] - block) // max(count - 1, 1)
        result = sum(result.take(starts + step, axis).astype(float) for step in range(block)) / block
    return result


def gray_a_b(rgb):
    linear = np.where(rgb > 10.31475, ((rgb / 255 + 0.055) / 1.055) ** 2.4, rgb / 255 / 12.92)
    matrix = np.array(
        [[0.412453, 0.357580, 0.180423], [0.212671, 0.715160, 0.072169], [0.019334, 0.119193, 0.950227]]
    )
    xyz = linear @ (matrix / matrix.sum(1, keepdims=True)).T
    x, y, z = np.moveaxis(np.where(xyz > 0.008856, np.cbrt(xyz), 7.787 * xyz + 16 / 116), -1, 0)
    return np.array([rgb @ [0.299, 0.587, 0.114], 500 * (x - y) + 128, 200 * (y - z) + 128])


def halve(plane):
    for _ in range(2):
        padded = np.pad(plane, ((1, 1 + len(plane) % 2), (0, 0)), "edge")
        plane = ((padded[:-3:2] + 3 * padded[1:-2:2] + 3 * padded[2:-1:2] + padded[3::2]) / 8).T
    return plane


def double(plane, shape):
    for size in shape:
        padded = np.pad(plane, ((1, 1), (0, 0)), "edge")
        pairs = np.stack([3 * plane + padded[:-2], 3 * plane + padded[2:]], 1) / 4
        plane = pairs.reshape(-1, plane.shape[1])[:size].T
    return plane


def surround(plane, radius):
    def sums(values):
        for _ in range(2):
            values = (
                sliding_window_view(np.pad(values, ((radius, radius), (0, 0))), 2 * radius + 1, 0).sum(-1).T
            )
        return values

    return sums(plane) / sums(np.ones_like(plane))


def gabor_energy(plane, degrees):
    y, x = np.mgrid[-3:4, -3:4]
    envelope = np.exp(-(x**2 + y**2) / (2 * 1.4**2))
    envelope /= envelope.sum()
    angle = np.radians(degrees)
    wave = np.exp(0.5j * np.pi * (x * np.sin(angle) + y * np.cos(angle)))
    gabor = envelope * (wave - (envelope * wave).sum())
    windows = sliding_window_view(np.pad(plane, 3, "edge"), (7, 7))
    return (4 * abs(np.einsum("yxij,ij->yx", windows, gabor)) - 0.01).clip(0)


def scale_maps(planes, radii):
    def contrast(plane):
        return sum((plane - surround(plane, radius) - 0.02).clip(0) for radius in radii)

    maps = [
        contrast(planes[0]),
        contrast(-planes[0]),
        *(gabor_energy(planes[0], d) for d in (0, 45, 90, 135)),
    ]
    if len(planes) == 3:
        maps += [contrast(255 - np.hypot(planes[1] - a, planes[2] - b)) for a, b in PROTOTYPES]
    return np.array(maps) / 255


def feature_maps(planes, scales, radii):
    maps = scale_maps(planes, radii)
    if scales > 1:
        coarser = feature_maps([halve(plane) for plane in planes], scales - 1, radii)
        maps += [double(one, maps.shape[1:]) for one in coarser]
    return maps


def count_peaks(plane, threshold):
    around = sliding_window_view(np.pad(plane, 1), (3, 3)).reshape(*plane.shape, 9)
    peaks = (plane > around[..., :4].max(-1)) & (plane >= around[..., 5:].max(-1))
    return int((peaks & (plane > threshold * plane.max())).sum())


def weighted(plane, threshold):
    return plane / np.sqrt(count_peaks(plane, threshold)) if plane.max() > 1e-3 else 0 * plane


def conspicuity(features, settings):
    total = sum(weighted(one, settings.peak_threshold) for one in features)
    goal = features.max() / (features.max() + 0.1) if settings.equalize else features.max()
    return total * goal / total.max() if total.any() else total


def bottom_up(conspicuities, settings):
    saliency = sum(weighted(one, settings.peak_threshold) for one in conspicuities)
    for _ in range(2):
        centers = np.arange(len(saliency)) + 0.5
        distance = np.minimum(centers, centers[::-1])
        saliency = saliency.T * (
            np.interp(distance, [0, settings.border], [0.5, 1]) if settings.border else 1
        )
    return saliency


def features(pixels, level, settings):
    """The ten feature maps."""
    gaussian = level if settings.gaussian_levels is None else min(level, settings.gaussian_levels)
    shape = [-(-side >> level) << gaussian for side in pixels.shape[:2]]
    small = block_means(pixels, 1 << (level - gaussian), shape)
    planes = gray_a_b(small if small.ndim == 3 else np.dstack([small] * 3))
    for _ in range(gaussian):
        planes = [halve(plane) for plane in planes]
    maps = feature_maps(planes, settings.scales, settings.radii)
    maps[2:6] = (maps[2:6] - settings.cross_inhibition * maps[[4, 5, 2, 3]]).clip(0)
    maps[6:] *= settings.color_gain
    return maps


def foci(saliency, count, settings):
    """Rows of x1 y1 x2 y2 x y value, in cells."""
    left, found = saliency.copy(), []
    around = sliding_window_view(np.pad(saliency, 1), (3, 3)).max((2, 3))
    may_seed = saliency >= around if settings.peaks_only else True

    def widened(region, by):
        return sliding_window_view(np.pad(region, by), (2 * by + 1, 2 * by + 1)).any((2, 3))

    while len(found) < count and (left * may_seed).any():
        y, x = np.unravel_index((left * may_seed).argmax(), left.shape)
        similar = (left >= settings.region_threshold * float(left[y, x])) & (left <= left[y, x])
        region = np.zeros(left.shape, bool)
        region[y, x] = True
        while ((grown := widened(region, 1) & similar) != region).any():
            region = grown
        ys, xs = region.nonzero()
        found.append([xs.min(), ys.min(), xs.max() + 1, ys.max() + 1, x + 0.5, y + 0.5, left[y, x]])
        left[widened(region, settings.margin)] = 0
    return np.array(found).reshape(-1, 7)
