"""Draw docs/performance.svg from the table of peers in docs/performance.md: python chart.py"""

import re
from pathlib import Path

from matplotlib import pyplot

DOCS = Path(__file__).parents[2] / "docs"
ROW = re.compile(r"^\| `([a-z-]+)` \| ([\d,.]+) \|", re.MULTILINE)

rates = {peer: float(rate.replace(",", "")) for peer, rate in ROW.findall((DOCS / "performance.md").read_text())}
peers = sorted(rates, key=rates.get)
pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "chart", "font.family": "sans-serif"})
figure, axes = pyplot.subplots(figsize=(7.5, 3.2), layout="constrained")
colours = ["#066fd1" if peer.startswith("queueconsole") else "#9aa4b2" for peer in peers]
axes.bar_label(axes.barh(peers, [rates[peer] for peer in peers], color=colours), fmt="{:,g}", padding=4)
axes.set_xlabel("Jobs a second, at a limit of 8")
axes.spines[["top", "right"]].set_visible(False)
figure.savefig(DOCS / "performance.svg", metadata={"Date": None, "Creator": None})
