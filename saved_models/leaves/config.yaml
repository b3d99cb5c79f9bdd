task: organs
data: null
credit: PlantDoc (Singh et al. 2020), CC BY 4.0. The masks were made from its boxes
  by GrabCut.
limits: It finds the clearer leaves of crops in field photos, and not every leaf.
  It knows no fruit. Its outlines were learnt from boxes, so they are rough.
seed: 0
init: null
split:
  seed: 0
  val: 0.1
  test: 0.1
  reuse: null
  renew: false
  leaky: false
model:
  backbone: mobilenetv2
  weights: imagenet
  freeze: 4
  builder: null
  size: 288
  width: 64
  detections: 40
epochs: 52
min_epoch_size: 800
minutes: null
steps: 4576
validate_every: 5600
batch_size: 16
optimizer: adamw
learning_rate: 0.0012
schedule: cosine
weight_decay: 0.05
precision: float32
int8: true
augment:
- RandomBrightnessContrast:
    brightness_limit: 0.15
    contrast_limit: 0.3
    p: 0.8
- RGBShift:
    r_shift_limit: 18
    g_shift_limit: 18
    b_shift_limit: 18
    p: 0.6
classes:
  leaf: []
  fruit: []
  ignore: []
  merge: leaf
masks: labels
grabcut: guided
crop: 256
place:
  zoom:
  - 0.5
  - 1.35
  stretch: 1.5
  mirror: all
  turn: 0.0
  mosaic: 0.5
