# Transfer learning, for someone with a few hundred photos or more.
task: classify
model:
  backbone: mobilenetv4-small
  size: 192
epochs: 12
min_epoch_size: 1600
learning_rate: 0.001
weight_decay: 0.05
label_smoothing: 0.1
augment:
  - SquareSymmetry
  - Affine: {scale: [0.85, 1.4], keep_ratio: true, rotate: [-45, 45], translate_percent: [-0.1, 0.1], border_mode: 2, p: 0.7}
  - RandomBrightnessContrast: {brightness_limit: 0.15, contrast_limit: 0.2, p: 0.7}
  - RGBShift: {r_shift_limit: 10, g_shift_limit: 10, b_shift_limit: 10, p: 0.3}
