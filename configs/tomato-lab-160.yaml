# The second of tomato-lab's three steps: most of the learning is cheaper at stagenet-lite's 128 px.
base: stagenet-lite
init: runs/stagenet-lite
model:
  size: 160
epochs: 20
learning_rate: 0.002
credit: PlantVillage (Hughes and Salathé 2015; Mohanty et al. 2016), CC BY-SA 3.0.
limits: >-
  It knows ten tomato classes, from single picked leaves on a plain backdrop. It is not for field photos or other
  crops: it marks most of those uncertain, but not all.
