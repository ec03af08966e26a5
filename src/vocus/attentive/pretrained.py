"""Hugging Face models, loaded once per process, from safetensors and without remote code."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, NamedTuple

from vocus.errors import FileError, InputError, needs_extra
from vocus.kernels.arrays import Pixels

_loading = threading.Lock()


class Pretrained(NamedTuple):
    """A network in evaluation mode on its device, and its image processor."""

    network: Any
    processor: Any

    def run(self, crops: Pixels, **options: Any) -> Any:
        """The network's output for (n, height, width, 3) RGB crops, which are neither resized nor padded."""
        import torch

        with torch.inference_mode():
            images = torch.from_numpy(crops).to(self.network.device).permute(0, 3, 1, 2)
            inputs = self.processor(
                images=images,
                do_resize=False,
                do_center_crop=False,
                do_pad=False,  # boxes would be shares of the padded picture
                input_data_format="channels_first",
                return_tensors="pt",
            )
            return self.network(**inputs.to(self.network.device), **options)


def load_pretrained(kind: str, model: str, device: str | None, depth: float = 1.0) -> Pretrained:
    """Load a model by name or folder as the transformers class `kind`, on a GPU where present.

    `depth` is the share of a transformer's layers to keep.
    """
    with _loading:
        return _load(kind, model, device, depth)


@lru_cache(maxsize=4)
def _load(kind: str, model: str, device: str | None, depth: float) -> Pretrained:
    with needs_extra("models", f"The model {model}"):
        import torch
        import transformers

        try:
            with _quiet(transformers.utils.logging):
                config = transformers.AutoConfig.from_pretrained(model, trust_remote_code=False)
                if depth < 1 and hasattr(config, "num_hidden_layers"):
                    config.num_hidden_layers = round(depth * config.num_hidden_layers)
                network, report = getattr(transformers, kind).from_pretrained(
                    model,
                    config=config,
                    use_safetensors=True,
                    trust_remote_code=False,
                    dtype=torch.float32,
                    output_loading_info=True,
                )
                processor = transformers.AutoImageProcessor.from_pretrained(model, trust_remote_code=False)
        except ImportError:
            raise
        except Exception as error:  # the hub, the tensor reader and each model raise their own types
            raise FileError(
                f"{model}: cannot load this model ({str(error).strip().splitlines()[0]}). Give a Hugging "
                "Face name or folder with safetensors weights, of a kind that needs no remote code."
            ) from error
    # transformers fills missing weights with random numbers. Only a pooler's are never used.
    if missing := [key for key in report["missing_keys"] if not key.startswith("pooler.")]:
        raise FileError(f"{model}: the weights lack {min(missing)}. Give a fully trained model.")
    try:
        return Pretrained(
            network.eval().to(device or ("cuda" if torch.cuda.is_available() else "cpu")), processor
        )
    except (RuntimeError, AssertionError) as error:
        raise InputError(f"device {device!r} cannot be used ({error}). Try 'cpu'.") from error


@contextmanager
def _quiet(logging: Any) -> Iterator[None]:
    """Hide the report on unused weights, and the progress bar for reading them."""
    level, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if bars:
            logging.enable_progress_bar()
