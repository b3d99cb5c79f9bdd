"""The papers' own figures, in percent where they are shares."""

from typing import NamedTuple


class Classifier(NamedTuple):
    title: str
    accuracy: float
    gflops: float
    images_per_second: int  # on a GTX 1060
    load_seconds: float


# Wu and Xu (2019). Each key names a builder of ours, or a model of timm's.
CLASSIFIERS = {
    "stagenet": Classifier("Stage/Reduction", 98.61, 2.80, 276, 1.07),
    "stagenet_s5": Classifier("its S5 variant", 98.72, 3.74, 187, 1.12),
    "mobilenetv2_100": Classifier("MobileNet V2", 95.14, 0.96, 229, 0.74),
    "mobilenetv1_100": Classifier("MobileNet V1", 96.52, 1.49, 291, 0.59),
    "vgg16": Classifier("VGG16", 94.65, 35.82, 73, 1.81),
    "vgg19": Classifier("VGG19", 95.19, 46.69, 64, 2.15),
    "resnet18": Classifier("ResNet-18", 97.20, 6.98, 368, 0.27),
    "resnet50": Classifier("ResNet-50", 96.95, 14.06, 119, 0.85),
    "inception_v4": Classifier("Inception V4", 97.35, 33.91, 90, 2.11),
    "inception_resnet_v2": Classifier("Inception-ResNet V2", 98.24, 25.29, 115, 1.64),
    "res2net50_26w_4s": Classifier("Res2Net-50", 97.26, 9.53, 112, 1.88),
}

# Wu and Xu (2019): the mean IA over ten of their own photos.
MASK_RCNN_IA = 93.9
CLASSICAL_IA = {"fuzzy c-means": 74.1, "co-segmentation": 79.5, "LDA": 63.9}


class Segmenter(NamedTuple):
    pixel_accuracy: float
    mean_recall: float
    miou: float
    by_grade: tuple[float, ...] = ()  # the pixel accuracy at their grades 1 to 4


# Wu et al. (2022), on their sweetgum photos. Each key is a row of a lesion experiment.
SEGMENTERS = {
    "xception": Segmenter(90.3, 81.1, 78.9, (93.6, 93.4, 90.2, 84.1)),
    "unet": Segmenter(88.3, 78.7, 76.4),
    "segnet": Segmenter(89.7, 80.3, 79.4),
    "plain-0": Segmenter(90.8, 81.6, 79.1, (94.8, 94.5, 92.3, 85.7)),
    "shuffle": Segmenter(92.3, 83.5, 79.3),
    "cbam": Segmenter(91.6, 82.3, 79.5),
    "both": Segmenter(93.5, 84.7, 80.4, (96.2, 95.8, 94.1, 91.5)),
    "weighted": Segmenter(94.5, 85.4, 81.3, (97.3, 96.8, 96.5, 93.7)),
}
