# Makes saved_models/tomato-lab from PlantVillage's tomato photos.
base: stagenet-lite
credit: PlantVillage (Hughes and Salathé 2015; Mohanty et al. 2016), CC BY-SA 3.0.
limits: >-
  It knows ten tomato classes, from single picked leaves on a plain backdrop. It is not for field photos or other
  crops, and gives one of its ten labels to any photo.
