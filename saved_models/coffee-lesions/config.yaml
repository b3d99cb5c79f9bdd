task: lesions
data: null
credit: BRACOL (Esgario et al. 2020), MIT licence.
limits: 'It knows picked coffee leaves on a plain, pale background. It is not for
  field photos or other crops: it marks most of those uncertain or no_leaf, but not
  all.'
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
  freeze: 0
  builder: null
  size: 512
  tile: 768
  trimmed: true
  separable: true
  width: 48
  decoder_width: 32
  skip_width: 16
  rates:
  - 2
  - 4
  image_pooling: false
  shuffle_attention: false
  cbam: false
epochs: 40
min_epoch_size: 4800
minutes: null
steps: 12000
validate_every: null
batch_size: 16
optimizer: adamw
learning_rate: 0.003
schedule: cosine
weight_decay: 0.02
precision: float32
int8: true
augment:
- SquareSymmetry
- Affine:
    scale:
    - 0.7
    - 1.4
    keep_ratio: true
    rotate:
    - -45
    - 45
    border_mode: 2
    p: 0.7
- RandomBrightnessContrast:
    brightness_limit: 0.15
    contrast_limit: 0.25
    p: 0.7
- RGBShift:
    r_shift_limit: 12
    g_shift_limit: 12
    b_shift_limit: 12
    p: 0.4
classes:
  background: []
  leaf: []
  lesion: []
  ignore: []
crop: 128
lesion_crops: 0.6
versions: []
weighted_loss: false
dice_loss: 0.5
