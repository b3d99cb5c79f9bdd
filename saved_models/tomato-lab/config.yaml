task: classify
data: null
credit: PlantVillage (Hughes and Salathé 2015; Mohanty et al. 2016), CC BY-SA 3.0.
limits: 'It knows ten tomato classes, from single picked leaves on a plain backdrop.
  It is not for field photos or other crops: it marks most of those uncertain, but
  not all.'
seed: 1
init: runs/tomato-lab-160
split:
  seed: 0
  val: 0.1
  test: 0.1
  reuse: null
  renew: false
  leaky: false
model:
  backbone: stagenet
  weights: imagenet
  freeze: 0
  builder: null
  size: 160
  dropout: 0.1
  stem:
  - 16
  - 32
  widths:
  - 80
  - 160
  - 320
  groups: 1
  pool: false
epochs: 6
min_epoch_size: 0
minutes: null
steps: 3018
validate_every: null
batch_size: 32
optimizer: adamw
learning_rate: 0.0006
schedule: cosine
weight_decay: 0.05
precision: float32
int8: true
augment:
- SquareSymmetry
- Affine:
    scale:
    - 0.9
    - 1.15
    keep_ratio: true
    translate_percent:
    - -0.08
    - 0.08
    border_mode: 2
    p: 0.25
- RandomBrightnessContrast:
    brightness_limit: 0.08
    contrast_limit: 0.12
    p: 0.5
balance: repeat
label_smoothing: 0.1
min_confidence: 0.6
counter_examples: null
