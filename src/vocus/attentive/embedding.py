"""Feature vectors of small crops, from the patch tokens of a pretrained vision transformer such as DINOv2."""

import inspect
from dataclasses import dataclass

import numpy as np

from vocus.attentive.cropping import cut_crops, squares
from vocus.attentive.pretrained import Pretrained, load_pretrained
from vocus.errors import InputError
from vocus.kernels.arrays import Boxes, Floats, Pixels

# Stored verifiers name the features that their weights belong to. A change to the crops, or to any of the
# three numbers below, needs a new name.
FEATURES = "vit-patches-1"
_PATCHES = 5  # along a crop's side
_CONTEXT = 2.0  # so the object fills the middle 3×3 patches
_DEPTH = 2 / 3  # the later layers cost time and add nothing

_BATCH = 32


@dataclass(frozen=True)
class Embedder:
    """Turns boxes into crops, and crops into vectors."""

    pretrained: Pretrained

    @classmethod
    def load(cls, model: str, device: str | None) -> "Embedder":
        """Load the model, once per process."""
        pretrained = load_pretrained("AutoModel", model, device, _DEPTH)
        config = pretrained.network.config
        if not isinstance(getattr(config, "patch_size", None), int) or hasattr(config, "depths"):
            raise InputError(
                f"{model} is not a plain vision transformer. Use one, such as facebook/dinov2-small."
            )
        return cls(pretrained)

    def crops(self, image: Pixels, boxes: Boxes) -> Pixels:
        """(n, side, side, 3): each box with its surroundings."""
        side = _PATCHES * self.pretrained.network.config.patch_size
        return cut_crops(image, squares(boxes, _CONTEXT), side, side)

    def embed(self, crops: Pixels) -> Floats:
        """(n, d) for at least one crop: its middle patch and the mean of the nine there, of unit length."""
        starts = range(0, len(crops), _BATCH)
        patches = np.concatenate([self._patches(crops[start : start + _BATCH]) for start in starts])
        parts = np.stack([patches[:, _PATCHES // 2, _PATCHES // 2], patches[:, 1:-1, 1:-1].mean((1, 2))], 1)
        parts /= np.linalg.norm(parts, axis=2, keepdims=True) * np.sqrt(2)
        return np.asarray(parts.reshape(len(crops), -1), np.float32)

    def _patches(self, crops: Pixels) -> Floats:
        # DINOv2 takes any size by itself; ViT must be asked to.
        asks = "interpolate_pos_encoding" in inspect.signature(self.pretrained.network.forward).parameters
        tokens = self.pretrained.run(
            crops, **({"interpolate_pos_encoding": True} if asks else {})
        ).last_hidden_state
        patches = tokens[:, -(_PATCHES**2) :].cpu().numpy()  # class and register tokens come first
        return np.asarray(patches.reshape(len(crops), _PATCHES, _PATCHES, -1))
