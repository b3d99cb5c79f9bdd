# Makes saved_models/tomato-lab, after stagenet-lite and tomato-lab-160. It ends on photos that are barely changed.
base: tomato-lab-160
init: runs/tomato-lab-160
epochs: 6
learning_rate: 0.0006
seed: 1
augment:
  - SquareSymmetry
  - Affine: {scale: [0.9, 1.15], keep_ratio: true, translate_percent: [-0.08, 0.08], border_mode: 2, p: 0.25}
  - RandomBrightnessContrast: {brightness_limit: 0.08, contrast_limit: 0.12, p: 0.5}
