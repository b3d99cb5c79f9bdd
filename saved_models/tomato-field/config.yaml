task: classify
data: null
credit: PlantVillage (Hughes and Salathé 2015; Mohanty et al. 2016), CC BY-SA 3.0,
  and PlantDoc (Singh et al. 2020), CC BY 4.0.
limits: It knows ten tomato classes and no other crop, pest or disorder. It has seen
  no field photo of spider mite or target spot. In the field it is right for a half
  to two thirds of all leaves, and 20 to 40% of its ok answers are wrong.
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
  weights: distilled.safetensors
  freeze: 32
  builder: null
  size: 192
  dropout: 0.3
  stem:
  - 64
  - 64
  - 64
  widths:
  - 128
  - 256
  - 512
  groups: 4
  pool: true
epochs: 2
min_epoch_size: 1600
minutes: null
steps: 1742
validate_every: 1000000
batch_size: 32
optimizer: adamw
learning_rate: 0.0005
schedule: cosine
weight_decay: 0.05
precision: float32
int8: true
augment:
- SquareSymmetry
- Affine:
    scale:
    - 0.85
    - 1.35
    rotate:
    - -45
    - 45
    translate_percent:
    - -0.1
    - 0.1
    border_mode: 2
    p: 0.6
- RandomBrightnessContrast:
    brightness_limit: 0.15
    contrast_limit: 0.25
    p: 0.7
- RGBShift:
    r_shift_limit: 15
    g_shift_limit: 15
    b_shift_limit: 15
    p: 0.5
balance: none
label_smoothing: 0.1
min_confidence: 0.55
counter_examples: other
