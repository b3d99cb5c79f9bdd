# A light DeepLabV3+, for someone with some tens of outlined photos or more.
task: lesions
model:
  backbone: mobilenetv2
  trimmed: true
  separable: true
  width: 48
  decoder_width: 32
  skip_width: 16
  rates: [2, 4]
  # These three read statistics of the whole input, which differ between a training crop and a photo.
  image_pooling: false
  shuffle_attention: false
  cbam: false
crop: 128
lesion_crops: 0.6
weighted_loss: auto
dice_loss: 0.5
epochs: 8
min_epoch_size: 2400
batch_size: 16
learning_rate: 0.003
weight_decay: 0.02
augment:
  - SquareSymmetry
  - Affine: {scale: [0.7, 1.4], keep_ratio: true, rotate: [-45, 45], border_mode: 2, p: 0.7}
  - RandomBrightnessContrast: {brightness_limit: 0.15, contrast_limit: 0.25, p: 0.7}
  - RGBShift: {r_shift_limit: 12, g_shift_limit: 12, b_shift_limit: 12, p: 0.4}
