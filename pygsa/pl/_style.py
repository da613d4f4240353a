"""What every plot shares: axes, colours that survive colour blindness, and labels that show users' text as it is."""

import textwrap
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import cycle, islice
from typing import Any, TypeAlias

import matplotlib as mpl
from matplotlib import pyplot as plt
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.cm import ScalarMappable
from matplotlib.colorbar import Colorbar
from matplotlib.colors import Colormap, to_rgb
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.transforms import ScaledTranslation, blended_transform_factory

#: Okabe and Ito's colours, with the weakest on white last.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#F0E442")
MARKERS = ("o", "s", "^", "D", "v", "P", "X")
UP, DOWN, MIXED, MUTED = "#D55E00", "#0072B2", "#5F5F5F", "#C4C4C4"
DIRECTION_COLORS = {"up": UP, "down": DOWN, "mixed": MIXED}
#: Colour maps: blue through white to red for signed values, and one for strength.
DIVERGING, SEQUENTIAL = "RdBu_r", "viridis"
SHAPES = {"up": "^", "down": "v", "mixed": "o"}
SMALL = 8
#: A colour map, its name, or ``None`` for the plot's own.
Cmap: TypeAlias = str | Colormap | None
# Journals refuse matplotlib's Type 3 fonts, and an editor wants to change the text of an SVG.
_REAL_TEXT: dict[Any, Any] = {"pdf.fonttype": 42, "ps.fonttype": 42, "svg.fonttype": "none"}


def axes(ax: Axes | None, width: float = 6, height: float = 4) -> Axes:
    """The given axes, or new ones in a figure of that size in inches, which makes room for its labels."""
    if ax is None:
        ax = plt.figure(figsize=(width, height), layout="constrained").add_subplot()
    ax.spines[["top", "right"]].set_visible(False)
    # Fonts are chosen on saving, from settings that all figures share. Only this figure's are changed.
    figure = ax.figure.figure
    vars(figure)["savefig"] = partial(_save_with_real_text, figure)
    return ax


def _save_with_real_text(figure: Figure, fname: Any, **options: Any) -> None:
    # A file of several pages writes its fonts later, and they must be of the type that its pages were drawn for.
    with mpl.rc_context({} if isinstance(fname, PdfPages) else _REAL_TEXT):
        type(figure).savefig(figure, fname, **options)


def done(ax: Axes, show: bool) -> Axes:
    """The finished axes, after displaying them if that was asked for."""
    if show:
        plt.show()
    return ax


def label_width(names: Iterable[object], width: int = 45) -> float:
    """About how many inches these names take as labels of rows."""
    return 0.2 + 0.065 * min(max((len(str(name)) for name in names), default=0), width)


def rows_height(rows: float, least: float = 2.2) -> float:
    """The inches for a figure with so many labelled rows."""
    return max(least, 0.8 + 0.29 * rows)


def colors(count: int) -> list[str]:
    """A colour for each category. They repeat after eight, so pair them with labels, or use :func:`looks`."""
    return list(islice(cycle(PALETTE), count))


def looks(count: int) -> list[tuple[str, str]]:
    """A colour and a marker for each category, of which 56 stay distinct."""
    return list(zip(colors(count), cycle(MARKERS)))


def directions_in(table: Any) -> dict[str, str]:
    """The directions that a table's rows have, with their colours."""
    return {way: color for way, color in DIRECTION_COLORS.items() if (table["direction"] == way).any()}


def ink_on(fill: Any) -> str:
    """Black or white, whichever can be read on this colour."""
    red, green, blue = to_rgb(fill)
    return "white" if 0.3 * red + 0.59 * green + 0.11 * blue < 0.5 else "black"


def literal(text: object) -> str:
    """Text that matplotlib draws as it is: a pair of dollar signs would otherwise start a formula."""
    return str(text).replace("$", r"\$") if mpl.rcParams["text.parse_math"] else str(text)


def wrap(text: object, width: int = 45, lines: int = 2) -> str:
    """A :func:`literal` label of at most so many lines. One that is too long loses its middle, since ends differ."""
    # Names such as HALLMARK_MYC_TARGETS have no spaces: a tab marks where they may break, and is dropped again.
    breakable = " ".join(str(text).split()).replace("_", "_\t")
    parts = textwrap.wrap(breakable, width, expand_tabs=False, replace_whitespace=False)
    if len(parts) > lines:
        rest = " ".join(str(text).split())
        head = "" if lines > 1 else rest[: width // 2].rstrip()
        parts = [*parts[: lines - 1], f"{head}…{rest[-max(width - len(head) - 1, 1) :].lstrip()}"]
    return literal("\n".join(parts).replace("\t", ""))


def label_rows(ax: Axes, names: Sequence[object], width: int = 45, lines: int = 2) -> None:
    """Name the rows 0, 1, … from the top down."""
    ax.set_yticks(range(len(names)), [wrap(name, width, lines) for name in names], fontsize=SMALL, linespacing=0.95)
    ax.set_ylim(max(len(names), 1) - 0.5, -0.5)


def label_columns(ax: Axes, names: Sequence[object], width: int = 24, rotation: float = 45) -> None:
    """Name the columns 0, 1, … from the left."""
    labels = [wrap(name, width, 1) for name in names]
    ax.set_xticks(range(len(names)), labels, fontsize=SMALL, rotation=rotation, rotation_mode="anchor")
    plt.setp(ax.get_xticklabels(), ha="right", va="center" if rotation == 90 else "top")
    ax.set_xlim(-0.5, max(len(names), 1) - 0.5)


def legend(ax: Axes, handles: Sequence[Artist], labels: Iterable[object], title: object = "", **options: Any) -> Legend:
    """A legend, by default to the right of the axes."""
    place: dict[str, Any] = (
        {} if "loc" in options else {"loc": "upper left", "bbox_to_anchor": (1.02, 1), "borderaxespad": 0}
    )
    look: dict[str, Any] = {"frameon": False, "fontsize": SMALL, "title_fontsize": SMALL, "alignment": "left"}
    # The labels are set afterwards, because matplotlib may drop one that starts with an underscore.
    box = ax.legend(handles, ["-"] * len(handles), title=wrap(title, 28), **look | place | options)
    for text, label in zip(box.get_texts(), labels, strict=True):
        text.set_text(wrap(label, 28))
    return box


def colorbar(ax: Axes, colored: ScalarMappable, label: object, height: float = 0.4) -> Colorbar:
    """A slim colour bar at the lower right of the axes, below any legend. ``height`` is a share of theirs."""
    # Its width is in inches, so that it is as slim beside narrow axes as beside wide ones.
    inches = ax.figure.figure.dpi_scale_trans + ScaledTranslation(1, 0, ax.transAxes)  # type: ignore[arg-type]
    place = ax.inset_axes((0.14, 0, 0.12, height), transform=blended_transform_factory(inches, ax.transAxes))
    bar = ax.figure.colorbar(colored, cax=place)
    bar.set_label(wrap(label, 18, 3), fontsize=SMALL)
    bar.ax.tick_params(labelsize=SMALL)
    return bar


def say(ax: Axes, message: str, show: bool = False) -> Axes:
    """Axes that hold only a message, for when there is nothing to draw."""
    ax.text(0.5, 0.5, literal(message), transform=ax.transAxes, ha="center", va="center", color=MIXED)
    ax.set_axis_off()
    return done(ax, show)
