"""A few steps on several devices, with the weights and losses saved. Each run needs a process of its own."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np

import keras_leaf
from keras_leaf.framework import start_keras

SHORT = {"steps": 9, "batch_size": 8, "validate_every": 24, "model.weights": None}
SMALL = SHORT | {"model.backbone": "mobilenetv4-small", "model.freeze": 32, "model.width": 16, "crop": 64}


def run_all(folder, class_data, lesion_data, organ_data):
    def start(name, jobs, logical_cpus=1, **environment):
        (folder / name).mkdir(exist_ok=True)
        arguments = json.dumps([folder / name, jobs, logical_cpus], default=str)
        return subprocess.Popen([sys.executable, __file__, arguments], env=os.environ | environment)

    def finish(*processes):
        try:
            assert not any(process.wait(500) for process in processes)
        finally:
            for process in processes:
                process.kill()

    demo = {"demo": (class_data, SHORT | {"model.dropout": 0})}
    finish(start("mirrored", demo | {"lesions": (lesion_data, SMALL), "organs": (organ_data, SMALL)}, 2))
    attentive = SMALL | {"model.shuffle_attention": True, "model.cbam": True}
    finish(start("one", demo | {"lesions": (lesion_data, attentive)}, KERAS_BACKEND="jax"))
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    cluster = {"KERAS_BACKEND": "jax", "JAX_COORDINATOR_BIND_ADDRESS": address}
    cluster |= {"KERAS_DISTRIBUTION_JOB_ADDRESSES": address, "KERAS_DISTRIBUTION_NUM_PROCESSES": "2"}
    finish(*(start("two", demo, KERAS_DISTRIBUTION_PROCESS_ID=rank, **cluster) for rank in "01"))


def main(out, jobs, logical_cpus):
    if os.environ.get("KERAS_BACKEND") == "jax":
        sys.modules["tensorflow"] = None  # as where it is not installed
    start_keras()
    if logical_cpus > 1:
        import tensorflow as tf

        parts = [tf.config.LogicalDeviceConfiguration()] * logical_cpus
        tf.config.set_logical_device_configuration(tf.config.list_physical_devices("CPU")[0], parts)
    from keras_leaf.training.devices import join_processes
    from keras_leaf.training.trainer import Trainer
    from keras_leaf.workflows import saving

    if "KERAS_DISTRIBUTION_PROCESS_ID" in os.environ:
        join_processes()

    def recorded(trainer, folder, on_round):
        progress = train(trainer, folder, on_round)
        values = [getattr(weight.value, "values", [weight.value]) for weight in trainer.network.trainable_weights]
        copies = [np.concatenate([np.ravel(value) for value in copy]) for copy in zip(*values, strict=True)]
        losses = [row["loss"] for row in progress.history]
        np.savez(f"{folder}-{trainer.devices.rank}", copies=copies, losses=losses, devices=trainer.devices.count)
        return progress

    train, Trainer.train = Trainer.train, recorded
    if logical_cpus > 1:  # other tests convert and score, which would double the time
        saving.save_run = lambda *_, **__: None
    for recipe, (data, settings) in jobs.items():
        keras_leaf.fit(recipe, data, Path(out, recipe), settings=settings)


if __name__ == "__main__":
    main(*json.loads(sys.argv[1]))
