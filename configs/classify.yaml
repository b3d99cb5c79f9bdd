# Transfer learning, for someone with a few hundred photos or more.
task: classify
model:
  backbone: mobilenetv2
  size: 224
  freeze: 8
  dropout: 0.4
epochs: 8
min_epoch_size: 1600
learning_rate: 0.001
weight_decay: 0.05
label_smoothing: 0.1
augment:
  - SquareSymmetry
  - Affine: {scale: [0.8, 1.7], keep_ratio: true, rotate: [-45, 45], translate_percent: [-0.15, 0.15], border_mode: 2, p: 0.8}
  - RandomBrightnessContrast: {brightness_limit: 0.15, contrast_limit: 0.25, p: 0.8}
  - RGBShift: {r_shift_limit: 12, g_shift_limit: 12, b_shift_limit: 12, p: 0.4}
