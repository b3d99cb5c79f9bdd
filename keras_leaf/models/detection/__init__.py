"""The parts of Mask R-CNN. Every shape is static, and no tensor passes rank 4."""
