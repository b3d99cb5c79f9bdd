"""The roles of a mask's unnamed values, from where they lie."""

from collections import Counter
from collections.abc import Sequence

import cv2
import numpy as np

from keras_leaf.data.outlines.mask_images import VOC_VOID, MaskImage
from keras_leaf.data.outlines.outlines import MAX_CLASSES

MASKS_LOOKED_AT = 12
BLACK, WHITE = "0", "255"


def roles_of_values(amounts: Counter[str], known: dict[str, str], masks: Sequence[MaskImage]) -> dict[str, str]:
    """A mask's values say nothing in themselves, so their places decide: lesions lie in a leaf, and it in the frame."""
    rim, contacts = _geometry(masks)
    roles = dict(known)
    if "background" not in roles.values():
        ground = next((name for name in (BLACK, WHITE) if name in amounts and name not in roles), None)
        rival = rim.most_common(1)[0][0]
        # White lesions on black, or black on white? Only the usual way round is taken on trust.
        inverted = rival == WHITE != ground and amounts.most_common(1)[0][0] == WHITE
        if ground is None or inverted or (ground == WHITE and rival != WHITE):
            return {}
        roles[ground] = "background"
    left = [name for name, _ in amounts.most_common() if name not in roles]
    indexes = [name for name in left if name.isdecimal() and int(name) < MAX_CLASSES]
    beside_indexes = any(WHITE in mask.names() and mask.names().keys() & indexes for mask in masks)
    for name in left:
        if name == VOC_VOID or (name == WHITE and beside_indexes):
            roles[name] = "ignore"
    left = [name for name in left if name not in roles]
    if len(left) == 1 and not {"leaf", "lesion"} & set(roles.values()):
        return roles | {left[0]: "lesion"}

    def lies_in(inner: str, outer: str) -> bool:
        edge = sum(contacts[inner, other] for other in amounts if roles.get(other) != "ignore")
        return contacts[inner, outer] > 0.4 * edge

    leaves = [name for name in amounts if roles.get(name) == "leaf"]
    lesions = [name for name in amounts if roles.get(name) == "lesion"]
    if not leaves and left and any(lies_in(other, left[0]) for other in [*left[1:], *lesions]):
        grounds = [name for name in amounts if roles.get(name) == "background"]
        outer = {name: sum(contacts[name, ground] for ground in grounds) for name in left}
        if outer[left[0]] < max(outer.values()):  # the largest is not the outermost: lesions may cover most of a leaf
            return roles
        leaves = [left.pop(0)]
        roles[leaves[0]] = "leaf"
    return roles | {name: "lesion" for name in left if any(lies_in(name, leaf) for leaf in leaves)}


def _geometry(masks: Sequence[MaskImage]) -> tuple[Counter[str], Counter[tuple[str, str]]]:
    """How much of the frame's rim each value has, and how long the border between each two is."""
    first_with = {name: mask for mask in reversed(masks) for name in mask.names()}
    chosen = list(dict.fromkeys([*masks[:: -(-len(masks) // MASKS_LOOKED_AT)], *first_with.values()]))
    rim: Counter[str] = Counter()
    contacts: Counter[tuple[str, str]] = Counter()
    for mask in chosen:
        names = list(mask.names())
        drawn = mask.sketch({name: index for index, name in enumerate(names)})
        edges = np.concatenate([drawn[0], drawn[-1], drawn[:, 0], drawn[:, -1]])
        rim.update(dict(zip(names, np.bincount(edges).tolist(), strict=False)))
        for index, name in enumerate(names):
            inside = (drawn == index).view(np.uint8)
            # Wide enough to reach across a thin "ignore" border.
            around = drawn[cv2.dilate(inside, np.ones((9, 9), np.uint8)) > inside]
            contacts.update(
                {(name, other): count for other, count in zip(names, np.bincount(around).tolist(), strict=False)}
            )
    return rim, contacts
