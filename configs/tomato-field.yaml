# Makes saved_models/tomato-field from the folder that tools/field_data.py writes, on the backbone that
# tools/distil_field.py makes of it. Only the head trains here.
base: classify
model: {weights: distilled.safetensors, size: 192, freeze: 32, dropout: 0.3}
counter_examples: other
min_confidence: 0.55
epochs: 2
learning_rate: 0.0005
balance: none
validate_every: 1000000  # once: the field photos are too few to choose an epoch by
augment:
  - SquareSymmetry
  - Affine: {scale: [0.85, 1.35], rotate: [-45, 45], translate_percent: [-0.1, 0.1], border_mode: 2, p: 0.6}
  - RandomBrightnessContrast: {brightness_limit: 0.15, contrast_limit: 0.25, p: 0.7}
  - RGBShift: {r_shift_limit: 15, g_shift_limit: 15, b_shift_limit: 15, p: 0.5}
credit: >-
  PlantVillage (Hughes and Salathé 2015; Mohanty et al. 2016), CC BY-SA 3.0, and PlantDoc (Singh et al. 2020), CC BY 4.0.
limits: >-
  It knows ten tomato classes and no other crop, pest or disorder. It has seen no field photo of spider mite or target
  spot. In the field it is right for a half to two thirds of all leaves, and 20 to 40% of its ok answers are wrong.
