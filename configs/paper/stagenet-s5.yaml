# The paper's variant with a fifth stage.
base: paper/stagenet
model:
  widths: [128, 256, 512, 1024]
