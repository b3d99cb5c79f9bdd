# Makes saved_models/coffee-lesions from BRACOL's segmentation photos.
base: lesions
weighted_loss: false
epochs: 40
min_epoch_size: 4800
credit: BRACOL (Esgario et al. 2020), MIT licence.
limits: >-
  It knows picked coffee leaves on a plain, pale background. It is not for field photos or other crops: it marks
  most of those uncertain or no_leaf, but not all.
