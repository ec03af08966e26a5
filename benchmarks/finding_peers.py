"""The peers of the finding benchmark: OWL-ViT with a ridge probe, and the trunk in ONNX Runtime."""

from functools import cache, lru_cache

import numpy as np
from PIL import Image

import vocus
from vocus.core.boxes import around, iou
from vocus.core.suppression import NEVER, suppress
from vocus.top_down.neural.trunk import ONE, STAGES

OWL, OWL_SIDE, OWL_THRESHOLD = "google/owlvit-base-patch32", 768, 0.4
CLIP_MEAN, CLIP_DEVIATION = np.float32([[122.8, 116.7, 104.1], [68.5, 66.6, 70.3]])


@cache
def owl_model():
    import torch
    from transformers import OwlViTForObjectDetection

    torch.set_num_threads(1)
    return OwlViTForObjectDetection.from_pretrained(OWL).eval().to(torch.bfloat16)


def owl_boxes(image):
    """OWL-ViT's 576 boxes, and the embedding of each at length 1."""
    import torch

    model = owl_model()
    square = Image.fromarray(image).convert("RGB").resize((OWL_SIDE, OWL_SIDE), Image.Resampling.BICUBIC)
    pixels = torch.from_numpy((np.asarray(square) - CLIP_MEAN) / CLIP_DEVIATION).permute(2, 0, 1)[None]
    with torch.inference_mode():
        grid = model.image_embedder(pixel_values=pixels.bfloat16())[0]
        cells = grid.flatten(1, 2)
        boxes = model.box_predictor(cells, grid)[0].double().numpy() * (image.shape[1::-1] * 2)
        vectors = model.class_head.dense0(cells)[0].float().numpy()
    return around(boxes[:, :2], boxes[:, 2:]), vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


@lru_cache(maxsize=128)
def owl_boxes_of(example):
    """The same, remembered: every set meets the same strangers."""
    return owl_boxes(example.image)


def owl_vit(lesson):
    """A ridge regression from each box's embedding to how well it fits an object of each class."""
    labels = np.unique(np.concatenate([one.regions.label for one in lesson]))
    seen = [owl_boxes_of(one) for one in lesson]
    overlaps = [
        [iou(boxes, one.boxes[one.regions.label == label]).max(1, initial=0) for label in labels]
        for one, (boxes, _) in zip(lesson, seen, strict=True)
    ]
    samples, goals = np.vstack([one[1] for one in seen]), ((np.hstack(overlaps).T - 0.3) / 0.45).clip(0, 1)
    mean, level = samples.mean(0), goals.mean(0)
    samples = samples - mean
    weights = np.linalg.solve(samples.T @ samples + np.eye(len(mean)), samples.T @ (goals - level))

    def find(example):
        boxes, vectors = owl_boxes_of(example)
        scores = (vectors - mean) @ weights + level
        kept = suppress(boxes, scores.max(1), 0.4, NEVER)[:100]
        return vocus.Regions(boxes[kept], None, scores.max(1)[kept], labels[scores.argmax(1)[kept]])

    return find, OWL_THRESHOLD


def onnx_trunk(trunk):
    """The same layers in float32, as a function of (images, 3, rows, columns), on one thread."""
    import onnxruntime
    from onnx import TensorProto, helper, numpy_helper

    nodes, constants, numbers = [], [], trunk.layers()
    own_numbers = iter(numbers)

    def add(kind, *inputs, **attributes):
        nodes.append(helper.make_node(kind, inputs, [f"value{len(nodes)}"], **attributes))
        return nodes[-1].output[0]

    def convolve(value, own, side=1, stride=1, depthwise=False):
        weights = (own.weights * own.factors[:, :1]).reshape(len(own.weights), side, side, -1)
        weights = weights[..., : 3 if value == "image" else None].transpose(0, 3, 1, 2)
        for array in (weights, own.factors[:, 1] / ONE):
            constants.append(numpy_helper.from_array(array.astype(np.float32), f"constant{len(constants)}"))
        shape = {"strides": [stride] * 2, "pads": [side // 2] * 4, "group": len(weights) if depthwise else 1}
        return add("Conv", value, constants[-2].name, constants[-1].name, **shape)

    value = saved = "image"
    maps = []
    for stage, projection in zip(STAGES, numbers[sum(map(len, STAGES)) :], strict=False):
        for layer in stage.values():
            saved = value if layer.saves else saved
            value = convolve(value, next(own_numbers), layer.side, layer.stride, layer.depthwise)
            value = add("Add", value, saved) if layer.adds else value
            value = add("Relu", value) if layer.relu else value
        maps.append(convolve(value, projection))
    image = helper.make_tensor_value_info("image", TensorProto.FLOAT, ["images", 3, "rows", "columns"])
    outputs = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in maps]
    graph = helper.make_graph(nodes, "trunk", [image], outputs, constants)
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
    return lambda batch: session.run(None, {"image": batch})
