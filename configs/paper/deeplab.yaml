# The improved DeepLabV3+ of Wu et al. (2022), with the published settings. In full it needs a GPU.
task: lesions
split:
  val: 0.2
  test: 0.2
model:
  backbone: mobilenetv2
  size: 400
  shuffle_attention: true
  cbam: true
weighted_loss: true
epochs: 100
batch_size: 8
learning_rate: 0.0005
schedule: constant
# One choice from each line: 2 × 4 × 3 × 2 = 48 versions of each training photo, made after the split.
versions:
  - [NoOp, RandomBrightnessContrast: {brightness_limit: 0.2, contrast_limit: 0, p: 1}]
  - - NoOp
    - CropAndPad: {percent: [-0.15, -0.15, 0, 0], p: 1}
    - CropAndPad: {percent: [0, 0, -0.15, -0.15], p: 1}
    - CropAndPad: {percent: [-0.1, -0.1, -0.1, -0.1], p: 1}
  - [NoOp, HorizontalFlip: {p: 1}, VerticalFlip: {p: 1}]
  - [NoOp, Affine: {translate_percent: [-0.1, 0.1], border_mode: 2, p: 1}]
