"""Pascal VOC's XML files, one for each photo."""

from xml.etree.ElementTree import Element

from keras_leaf.data.outlines.formats import Format, LabelFile
from keras_leaf.data.outlines.outlines import Labelled
from keras_leaf.data.outlines.shapes import Shape, Shapes

CORNERS = ("xmin", "ymin", "xmax", "ymax")


def read_voc(source: LabelFile) -> list[Labelled]:
    path, root = source.path, source.xml
    if root.tag != "annotation":
        return []
    shapes = [_shape(element) for element in root.findall("object") if element.findtext("deleted") != "1"]
    if shapes and all(0 <= value <= 1 for shape in shapes for point in shape.points for value in point):
        raise ValueError("its coordinates are shares of the photo, not pixels")
    size = [round(float(root.findtext(f"size/{side}") or 0)) for side in ("width", "height")]
    return [Labelled(Shapes(path, shapes, size), (root.findtext("filename") or "").strip())]


def _shape(element: Element) -> Shape:
    """Roboflow and LabelMe 3 add a polygon, each in its own way."""
    values = [part.text for part in element.iterfind("polygon//*") if part.tag.rstrip("0123456789") in ("x", "y")]
    kind = "polygon" if values else "box"
    values = values or [element.findtext(f"bndbox/{name}") or element.findtext(f"segm/box/{name}") for name in CORNERS]
    fields = {"label": element.findtext("name"), "points": list(zip(values[::2], values[1::2], strict=True))}
    return Shape.model_validate(fields | {"shape_type": kind, "crowd": element.findtext("difficult") == "1"})


FORMAT = Format("VOC", ".xml", read_voc)
