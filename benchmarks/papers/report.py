"""What the papers' commands share: their options, tables and plots."""

import argparse
from pathlib import Path

from matplotlib.figure import Figure
from PIL import Image


def parser(description):
    options = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    options.add_argument("--plots", type=Path, default=Path("build/papers"), help="the folder for the plots")
    return options


def table(title, columns, rows):
    """Prints Markdown. `rows` maps each row's name to its cells."""
    lines = [[title, *columns], ["---"] * (1 + len(columns))]
    lines += [[name, *cells] for name, cells in rows.items()]
    print(*(f"| {' | '.join(line)} |" for line in lines), "", sep="\n", flush=True)


def panels(rows, columns, size_in=(3.1, 2.3)):
    figure = Figure(figsize=(size_in[0] * columns, size_in[1] * rows + 0.5), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False)


def save(figure, path):
    """With one legend for all panels."""
    entries = {}
    for axes in figure.axes:
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True):
            entries.setdefault(label, handle)
    if entries:
        figure.legend(entries.values(), entries.keys(), loc="outside lower center", ncols=4, frameon=False)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=72)
    Image.open(path).convert("RGB").quantize(128, Image.Quantize.FASTOCTREE).save(
        path, optimize=True
    )  # a quarter of the size
