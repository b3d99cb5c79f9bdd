"""GrabCut on a small crop, guided by the box's shape and by the boxes around it.

GrabCut alone fails where the object has the colour of its surroundings, as a green tomato does, and an ellipse fails
where it has a shape, as a leaf does. Each votes on every pixel, and how well the colours separate decides whose vote
counts more. The weights were fitted on the training splits of Komatsuna and Laboro Tomato.
"""

from itertools import product

import cv2
import numpy as np

BOX, MARGIN = 48, 8  # pixels of the crop
SIDE = BOX + 2 * MARGIN
STEPS = ((np.arange(SIDE) + 0.5 - SIDE / 2) / (BOX / 2)).astype(np.float32)  # the box runs from −1 to 1
RADIUS = np.hypot(STEPS, STEPS[:, None])
INSIDE = np.maximum(abs(STEPS), abs(STEPS[:, None])) < 1
WITHIN = np.s_[MARGIN:-MARGIN, MARGIN:-MARGIN]
ELLIPSE = (255 * (0.5 + (1 - RADIUS[WITHIN]) * BOX / 2).clip(0, 1)).astype(np.uint8)
CENTRAL = np.exp(-(RADIUS**2))

SHAPE_VOTE, SHAPE_REACH = 4.5, 1.74
RIVAL_VOTE, RIVAL_REACH = 8.0, 0.45
CUT_VOTE, WARY_CUT_VOTE = 1.1, 0.8
COLOUR_VOTE, RARE_COLOUR = 0.58, 0.008
TRUST_IN_COLOUR = 0.4
NEIGHBOUR_VOTES, EDGE_SHARPNESS, LIGHTNESS = {1: 1.5, 3: 8.0}, 1.0, 0.43  # by distance
OFFSETS = [
    (d * row, d * column) for d in NEIGHBOUR_VOTES for row in (-1, 0, 1) for column in (-1, 0, 1) if row or column
]
SNAP_VOTE, SNAP_SHARE, SNAP_CONTRAST = 2.0, 0.52, 1500.0
STALK_FROM, STALK_WIDTH = 3, 2  # pixels
LEAST_SIDE, LEAST_SHARE = 4, 0.1  # of a box in pixels, and of a mask in its box: with less, it is the ellipse


def guided_stencil(pixels: np.ndarray, boxes: np.ndarray, index: int) -> np.ndarray:
    """The mask of one of a photo's boxes, as a square in 0–255. It is never empty."""
    box = boxes[index]
    if (box[2:] - box[:2]).min() < LEAST_SIDE:
        return ELLIPSE
    xs, ys = ((low + high) / 2 + STEPS * (high - low) / 2 for low, high in (box[::2], box[1::2]))
    crop = _crop(pixels, box)
    in_photo = np.outer((ys >= 0) & (ys < pixels.shape[0]), (xs >= 0) & (xs < pixels.shape[1]))
    rival = _rival_radius(xs, ys, boxes[(boxes != box).any(axis=1)])
    lab = cv2.cvtColor(crop.astype(np.float32) / 255, cv2.COLOR_RGB2Lab)

    cuts = (
        _grabcut(_without_shading(crop), 0.4, rival, avoid_rivals=False),
        _grabcut(crop, 0.25, rival, avoid_rivals=True),
    )
    cut_vote = CUT_VOTE * (2 * cuts[0] - 1) + WARY_CUT_VOTE * (2 * cuts[1] - 1)
    shape_vote = SHAPE_VOTE * (SHAPE_REACH - RADIUS**2) - RIVAL_VOTE * np.maximum(RADIUS - rival + RIVAL_REACH, 0)
    ties, free = _ties(lab), np.where(in_photo & np.isinf(rival), 1, 1e-3)
    belief, not_background = (RADIUS < 0.7) & (rival + 0.1 > RADIUS), INSIDE
    for _ in range(2):
        odds, separation = _colour_odds(lab, belief * CENTRAL + 1e-6, (1.0 - not_background) * free)
        trust = TRUST_IN_COLOUR * separation
        votes = shape_vote * np.exp(-trust) + cut_vote * (1 + trust) + COLOUR_VOTE * odds
        belief = not_background = _smoothed(votes.astype(np.float32), ties, in_photo)
    return _tidied(_with_stalks(_snapped(belief, lab), lab))


def _crop(pixels: np.ndarray, box: np.ndarray) -> np.ndarray:
    step = (box[2:] - box[:2]) / BOX
    fineness = int(np.clip(round(np.sqrt(step.prod())), 1, 4))  # samples along each of the crop's pixels
    origin = box[:2] - MARGIN * step + step / fineness / 2 - 0.5
    matrix, flags = np.column_stack([np.diag(step / fineness), origin]), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    fine = cv2.warpAffine(pixels, matrix, (SIDE * fineness,) * 2, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return cv2.resize(fine, (SIDE, SIDE), interpolation=cv2.INTER_AREA)


def _rival_radius(xs: np.ndarray, ys: np.ndarray, others: np.ndarray) -> np.ndarray:
    """As RADIUS, for the nearest of the other boxes that hold the pixel. Infinite outside them all."""
    nearest = np.full((SIDE, SIDE), np.inf)
    touching = (others[:, :2] < (xs[-1], ys[-1])).all(axis=1) & (others[:, 2:] > (xs[0], ys[0])).all(axis=1)
    for left, top, right, bottom in others[touching]:
        across, down = abs(2 * xs - left - right) / (right - left), abs(2 * ys - top - bottom)[:, None] / (bottom - top)
        np.minimum(nearest, np.hypot(across, down), out=nearest, where=np.maximum(across, down) < 1)
    return nearest


def _without_shading(crop: np.ndarray) -> np.ndarray:
    """Log brightness and two colour shares, in which a shaded leaf differs from dark soil."""
    red, green, blue = cv2.split(crop.astype(np.float32) + 8)
    total = red + green + blue
    planes = 40 * np.log(total / 24), 128 + 600 * (green / total - 0.36), 128 + 400 * (red - blue) / total
    return np.dstack(planes).clip(0, 255).astype(np.uint8)


def _grabcut(crop: np.ndarray, core: float, rival: np.ndarray, avoid_rivals: bool) -> np.ndarray:
    seeds = np.where(INSIDE, np.where(RADIUS < 1, cv2.GC_PR_FGD, cv2.GC_PR_BGD), cv2.GC_BGD).astype(np.uint8)
    if avoid_rivals:
        seeds[INSIDE & (rival < RADIUS)] = cv2.GC_PR_BGD
        seeds[(rival < 0.6) & (rival + 0.2 < RADIUS)] = cv2.GC_BGD
    seeds[(core > RADIUS) & (np.maximum(rival, 0.15) > RADIUS)] = cv2.GC_FGD
    cv2.setRNGSeed(0)  # for this thread
    cv2.grabCut(crop, seeds, (0, 0, 0, 0), np.zeros((1, 65)), np.zeros((1, 65)), 2, cv2.GC_INIT_WITH_MASK)
    return (seeds & 1).astype(np.float32)


def _colour_odds(lab: np.ndarray, fore: np.ndarray, back: np.ndarray) -> tuple[np.ndarray, float]:
    """Each pixel's log odds from weighted histograms, and how many deviations apart the two sides' colours are."""
    colours = lab.reshape(-1, 3)
    bins = ((colours + np.array([0, 50, 30])) * (16 / np.array([100, 110, 110]))).astype(int).clip(0, 15) @ (256, 16, 1)
    densities, means, spread = [], [], 100 * np.eye(3)
    for weights in (fore.ravel(), back.ravel()):
        densities.append(np.bincount(bins, weights)[bins] / (weights.sum() + 1) + RARE_COLOUR)
        means.append(weights @ colours / weights.sum())
        spread += (colours - means[-1]).T * (weights / weights.sum()) @ (colours - means[-1])
    gap = means[0] - means[1]
    return np.log(densities[0] / densities[1]).reshape(SIDE, SIDE), float(np.sqrt(gap @ np.linalg.solve(spread, gap)))


def _neighbours(plane: np.ndarray) -> np.ndarray:
    reach = max(NEIGHBOUR_VOTES)
    wide = cv2.copyMakeBorder(plane, reach, reach, reach, reach, cv2.BORDER_REPLICATE)
    return np.stack([wide[reach + row :, reach + column :][:SIDE, :SIDE] for row, column in OFFSETS])


def _ties(lab: np.ndarray) -> np.ndarray:
    """How much each neighbour's opinion counts: little across an edge."""
    planes = lab[..., 0] * LIGHTNESS, lab[..., 1].copy(), lab[..., 2].copy()
    change = np.sqrt(sum((_neighbours(plane) - plane) ** 2 for plane in planes) + 1e-3)
    usual = change[:, MARGIN:-MARGIN, MARGIN:-MARGIN].mean(axis=(1, 2), keepdims=True)
    votes = np.repeat(list(NEIGHBOUR_VOTES.values()), 8).astype(np.float32)[:, None, None]
    return votes * np.exp(-EDGE_SHARPNESS * (change / usual) ** 2)


def _smoothed(votes: np.ndarray, ties: np.ndarray, in_photo: np.ndarray) -> np.ndarray:
    """Mean-field steps, from votes to the belief in each pixel."""
    opinion = np.where(INSIDE, np.tanh(votes / 2), -1)
    for _ in range(3):
        opinion = np.where(INSIDE, np.tanh((votes + (ties * _neighbours(opinion * in_photo)).sum(axis=0)) / 2), -1)
    return ((opinion + 1) / 2).astype(np.float32)


def _snapped(belief: np.ndarray, lab: np.ndarray) -> np.ndarray:
    """Give each pixel of a blurred outline to the side whose nearby colour it has more of."""

    def nearby(weights: np.ndarray) -> np.ndarray:
        blurred = cv2.GaussianBlur(np.dstack([lab, np.ones_like(belief)]) * (weights[..., None] + 1e-6), (0, 0), 4)
        return blurred[..., :3] / blurred[..., 3:]

    mask, rim = (belief > 0.5).astype(np.float32), np.ones((5, 5), np.uint8)
    back = nearby(1 - cv2.dilate(mask, rim))
    gap = nearby(cv2.erode(mask, rim) + 1e-3 * mask) - back
    contrast, soft = (gap**2).sum(axis=-1), cv2.GaussianBlur(belief, (0, 0), 1.5)
    share = (((lab - back) * gap).sum(axis=-1) / (contrast + 1e-3)).clip(0, 1)
    vote = SNAP_VOTE * (share - SNAP_SHARE) * contrast / (contrast + SNAP_CONTRAST) * (abs(soft - 0.51) < 0.46)
    return (0.5 + 3 * (soft - 0.5 + vote)).clip(0, 1) * INSIDE


def _with_stalks(belief: np.ndarray, lab: np.ndarray) -> np.ndarray:
    """An object touches every side of its box. Smoothing erases a thin stalk that does, so draw it again."""
    mask = belief > 0.5
    if not mask.any():
        return belief
    own = lab[mask]
    strangeness = np.sqrt(
        ((lab - np.median(own, axis=0)) ** 2 / (own.var(axis=0) + np.array([100, 4, 4]))).sum(axis=-1)
    )
    outline = np.vstack(cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0])[::3]
    along, steps = np.arange(MARGIN, MARGIN + BOX), np.linspace(0, 1, 8)[:, None, None, None]
    for axis, side in product((0, 1), (MARGIN, MARGIN + BOX - 1)):
        if abs(outline[..., axis] - side).min() >= STALK_FROM:
            ends = np.insert(along[:, None], axis, side, axis=1)
            paths = (outline * (1 - steps) + ends * steps + 0.5).astype(int)
            cost = strangeness[paths[..., 1], paths[..., 0]].mean(axis=0) * np.linalg.norm(outline - ends, axis=-1)
            start, end = np.unravel_index(cost.argmin(), cost.shape)
            cv2.line(belief, outline[start, 0].tolist(), ends[end].tolist(), [1], STALK_WIDTH)
    return belief


def _tidied(belief: np.ndarray) -> np.ndarray:
    """Lesions and glints leave holes, which belong to the organ."""
    stencil = cv2.GaussianBlur((255 * belief[WITHIN]).astype(np.uint8), (3, 3), 0.6)
    outlines = cv2.findContours((stencil > 127).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    filled = cv2.drawContours(np.zeros_like(stencil), outlines, -1, [255], cv2.FILLED)
    if cv2.countNonZero(filled) < LEAST_SHARE * filled.size:
        return ELLIPSE
    return np.maximum(stencil, cv2.erode(filled, np.ones((3, 3), np.uint8)))
