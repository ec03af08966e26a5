"""The peer for large images: a Hugging Face detector on every tile, under SAHI."""

import json
import time
from functools import cache

from vocus.core.files import write_atomically
from vocus.core.regions import Regions

DETECTOR = "facebook/detr-resnet-50"
TILE = 320
ENLARGED = 640
MIN_SCORE = 0.5


@cache
def _model():
    from sahi import AutoDetectionModel
    from transformers import AutoImageProcessor, AutoModelForObjectDetection

    size = {"shortest_edge": ENLARGED, "longest_edge": ENLARGED}
    return AutoDetectionModel.from_pretrained(
        model_type="huggingface",
        model=AutoModelForObjectDetection.from_pretrained(DETECTOR).eval(),
        processor=AutoImageProcessor.from_pretrained(DETECTOR, size=size),
        confidence_threshold=MIN_SCORE,
        device="cpu",
    )


def _predict(image):
    from sahi.predict import get_sliced_prediction

    model = _model()
    start = time.process_time()
    result = get_sliced_prediction(image, model, TILE, TILE, perform_standard_pred=False, verbose=0)
    found = result.object_prediction_list
    return {
        "cpu_seconds": time.process_time() - start,
        "xyxy": [[float(value) for value in one.bbox.to_xyxy()] for one in found],
        "score": [float(one.score.value) for one in found],
        "label": [one.category.name for one in found],
    }


def sliced_detections(image, kept=None):
    """SAHI's detections and CPU seconds. They are stored in the file `kept`, and read if it exists."""
    result = json.loads(kept.read_text()) if kept and kept.exists() else _predict(image)
    if kept:
        write_atomically(kept, json.dumps(result).encode())
    return Regions(result["xyxy"], score=result["score"], label=result["label"]), result["cpu_seconds"]
