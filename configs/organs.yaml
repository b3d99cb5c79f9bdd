# A light Mask R-CNN, for someone with boxes or outlines on a hundred photos or more.
task: organs
model:
  backbone: mobilenetv2
  freeze: 4
epochs: 15
min_epoch_size: 800
batch_size: 8
learning_rate: 0.0015
weight_decay: 0.05
place: {zoom: [0.7, 1.5], stretch: 1.25, mirror: all, mosaic: 0.3}
augment:
  - RandomBrightnessContrast: {brightness_limit: 0.15, contrast_limit: 0.25, p: 0.7}
  - RGBShift: {r_shift_limit: 12, g_shift_limit: 12, b_shift_limit: 12, p: 0.4}
