# A light Stage/Reduction network, trained from scratch. It needs some thousands of photos.
task: classify
model:
  backbone: stagenet
  size: 128
  stem: [16, 32]
  pool: false
  widths: [80, 160, 320]
  groups: 1
  dropout: 0.1
epochs: 50
learning_rate: 0.005
weight_decay: 0.05
label_smoothing: 0.1
augment:
  - SquareSymmetry
  - Affine: {scale: [0.8, 1.3], keep_ratio: true, rotate: [-45, 45], translate_percent: [-0.1, 0.1], border_mode: 2, p: 0.6}
  - RandomBrightnessContrast: {brightness_limit: 0.15, contrast_limit: 0.25, p: 0.7}
  - RGBShift: {r_shift_limit: 12, g_shift_limit: 12, b_shift_limit: 12, p: 0.4}
  - CoarseDropout: {num_holes_range: [1, 2], hole_height_range: [0.1, 0.3], hole_width_range: [0.1, 0.3], fill: 128, p: 0.25}
