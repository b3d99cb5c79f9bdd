# Wu and Xu (2019): Mask R-CNN on masks that plain GrabCut makes from boxes. The paper gives no other setting.
base: organs
masks: boxes
grabcut: paper
