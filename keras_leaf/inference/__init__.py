"""From a model file and photos to results, in NumPy. Nothing here imports TensorFlow when it loads."""
