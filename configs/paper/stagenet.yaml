# The classifier of Wu and Xu (2019), with the published settings.
# It mirrors after the split. For the paper's own order, add --set split.leaky=true.
task: classify
model:
  backbone: stagenet
  size: 256
  stem: [64, 64, 64]
  widths: [128, 256, 512]
  groups: 4
balance: mirror
epochs: 10
validate_every: 4096
batch_size: 32
optimizer: sgd
learning_rate: 0.001
schedule: constant
