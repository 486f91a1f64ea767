"""Remake docs/images/demo.png from a run on the built-in leukaemia cohort. It needs pathstrata alone."""

from pathlib import Path

import matplotlib.pyplot as plt
from PIL import Image

import pathstrata as ps

PICTURE = Path(__file__).parent.parent / "docs/images/demo.png"


def main():
    cohort = ps.demo_cohort()
    subtypes = ps.find_subtypes(cohort, labels="lineage")
    fusion = ps.find_signature(cohort.where("lineage", "B"), class_="molecular=BCR/ABL")
    roc = next(name for name in fusion.figures if name.startswith("held_out") and name.endswith("roc"))

    figure, axes = plt.subplots(1, 3, figsize=(10.5, 2.9), layout="constrained")
    ps.plot_components(subtypes.figures["principal_components"].table, ax=axes[0], title="Subtypes")
    ps.plot_roc(fusion.figures[roc].table.query("against == 'all others'"), ax=axes[1], title="BCR/ABL, held out")
    ps.plot_null(fusion.figures["held_out_shuffled"].table, ax=axes[2], title="Against shuffled outcomes")
    PICTURE.parent.mkdir(exist_ok=True)
    figure.savefig(PICTURE, dpi=150)
    Image.open(PICTURE).convert("RGB").quantize(128, Image.Quantize.FASTOCTREE).save(PICTURE, optimize=True)


if __name__ == "__main__":
    main()
