# Makes saved_models/leaves from PlantDoc's boxes.
base: organs
model:
  size: 288
  detections: 40
crop: 256
classes: {merge: leaf}
epochs: 52
batch_size: 16
validate_every: 5600
learning_rate: 0.0012
place: {zoom: [0.5, 1.35], stretch: 1.5, mirror: all, mosaic: 0.5}
augment:
  - RandomBrightnessContrast: {brightness_limit: 0.15, contrast_limit: 0.3, p: 0.8}
  - RGBShift: {r_shift_limit: 18, g_shift_limit: 18, b_shift_limit: 18, p: 0.6}
credit: PlantDoc (Singh et al. 2020), CC BY 4.0. The masks were made from its boxes by GrabCut.
limits: >-
  It finds the clearer leaves of crops in field photos, and not every leaf. It knows no fruit. Its outlines were learnt
  from boxes, so they are rough.
