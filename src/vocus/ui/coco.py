from vocus.ui.boxes_file import FORMAT, Lesson, Options
from vocus.ui.boxes_file import BoxesFile as Coco

__all__ = ["FORMAT", "Coco", "Lesson", "Options"]
