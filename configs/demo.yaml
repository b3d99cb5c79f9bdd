# A tiny Stage/Reduction network that learns the drawn leaves in seconds, with no download.
task: classify
credit: Leaves drawn by keras_leaf.
limits: It knows drawn leaves only.
model:
  backbone: stagenet
  size: 64
  stem: [16, 16]
  pool: false
  widths: [32]
  groups: 1
epochs: 8
min_epoch_size: 640
learning_rate: 0.01
augment:
  - SquareSymmetry
