"""Save a timm backbone's last feature map for a given input, in the peers' environment."""

import sys

import numpy as np
import timm
import torch

name, source, target = sys.argv[1:]
model = timm.create_model(name, pretrained=True).eval()
mean, deviation = (torch.tensor(model.pretrained_cfg[key]) for key in ("mean", "std"))
images = (torch.from_numpy(np.load(source)) / 255 - mean) / deviation
with torch.inference_mode():
    np.save(target, model.forward_features(images.permute(0, 3, 1, 2)).permute(0, 2, 3, 1).numpy())
