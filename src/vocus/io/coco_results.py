from vocus.labels.formats.coco import CocoResults

Coco = CocoWithIds = CocoResults
