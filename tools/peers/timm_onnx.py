"""Write a timm classifier as ONNX, in the peers' environment, and print its parameters and GFLOPs."""

import json
import sys
import warnings

import timm
import torch
from torch.utils.flop_counter import FlopCounterMode

name, size, classes, target = sys.argv[1:]
model = timm.create_model(name, num_classes=int(classes)).eval()
for weight in model.parameters():  # the exporter stores equal tensors once, which trained ones never are
    torch.nn.init.normal_(weight, 0, 0.05)
image = torch.zeros(1, 3, int(size), int(size))
with torch.no_grad(), FlopCounterMode(display=False) as counter:
    model(image)
with warnings.catch_warnings(action="ignore"):  # that this exporter, the faster one, is old
    torch.onnx.export(model, (image,), target, dynamo=False)
print(json.dumps({"parameters": sum(map(torch.numel, model.parameters())), "gflops": counter.get_total_flops() / 1e9}))
