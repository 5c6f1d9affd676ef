"""What is told about an archive: a table, a plot and a summary."""

import csv
from collections.abc import Iterable, Mapping
from html import escape
from io import StringIO

from diarize.atlas import Placement
from diarize.domains.discovery import consistency, speech_by_domain
from diarize.formats.tables import inert
from diarize.report.look import COLOURS

Placements = Mapping[str, Placement]  # by the recording's name

_TYPICAL = 5  # recordings named for each domain
_WIDTH, _HEIGHT, _LINE = 800, 200, 20
_MOST_BARS = 400
_UNADAPTED = "not adapted, which takes enough recordings with RTTM files beside them"


def table(rows: Iterable[tuple[str, Placement]], domains: int) -> Iterable[str]:
    """The lines of a CSV file. A recording with too little speech has no domain."""

    def line(*cells: object) -> str:
        csv.writer(text := StringIO(), lineterminator="\n").writerow(cells)
        return text.getvalue()

    yield line("recording", "domain", *(f"domain_{each}" for each in range(domains)))
    for name, placement in rows:
        yield line(inert(name), placement.domain, *(f"{each:.4f}" for each in placement.mixture))


def summary(placements: Placements, adapted: list[str], pooled: str) -> str:
    """`adapted` tells, for each domain what its model has of its own, and `pooled` likewise."""
    lines = []
    for domain, size in enumerate(_sizes(placements, len(adapted))):
        model = f"its own {adapted[domain]}" if adapted[domain] else "the pooled model"
        lines += [f"{size}; {model}"]
        lines += [f"  {name}" for name in members(placements, domain)[:_TYPICAL]]
    if silent := sum(each.domain is None for each in placements.values()):
        lines += [f"no domain: {_count(silent)} with too little speech"]
    lines += [f"pooled model: {f'its own {pooled}' if pooled else _UNADAPTED}"]
    figure = consistency(list(placements.values()), len(adapted))
    lines += [f"consistency: KL divergence of {figure:.3f} between random halves; lower is better"]
    return "".join(f"{line}\n" for line in lines)


def plot(placements: Placements, domains: int) -> str:
    """An SVG with a bar for each recording, divided as its mixture is."""
    names = [name for domain in range(domains) for name in members(placements, domain)]
    names = names[:: -(-len(names) // _MOST_BARS)]
    shapes, width = [], _WIDTH / len(names)
    for place, name in enumerate(names):
        heights = _HEIGHT * placements[name].mixture
        parts = (
            _box(place * width, end - height, width, height, domain)
            for domain, (end, height) in enumerate(zip(heights.cumsum(), heights, strict=True))
        )
        shapes.append(f"<g><title>{escape(_printable(name))}</title>{''.join(parts)}</g>")
    for domain, size in enumerate(_sizes(placements, domains)):
        top = _HEIGHT + _LINE * (domain + 1)
        shapes.append(f'{_box(0, top - 10, 12, 12, domain)}<text x="18" y="{top}">{size}</text>')
    frame = f"-10 -30 {_WIDTH + 20} {_HEIGHT + _LINE * domains + 40}"
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="{frame}" font-family="sans-serif" '
        'font-size="12" style="background:white" shape-rendering="crispEdges">'
        f'<text y="-12">The mixture of domains in each recording</text>{"".join(shapes)}</svg>\n'
    )


def members(placements: Placements, domain: int) -> list[str]:
    """From the most typical down: the purest mixtures, and of those the most familiar."""
    own = (name for name, each in placements.items() if each.domain == domain)
    return sorted(
        own,
        key=lambda name: (-placements[name].mixture[domain].round(2), placements[name].strangeness),
    )


def _sizes(placements: Placements, domains: int) -> list[str]:
    minutes = speech_by_domain(list(placements.values()), domains) / 60
    return [
        f"domain {n}: {_count(len(members(placements, n)))}, {minutes[n]:.1f} min of speech"
        for n in range(domains)
    ]


def _count(recordings: int) -> str:
    return f"{recordings} recording{'s' * (recordings != 1)}"


def _box(left: float, top: float, width: float, height: float, domain: int) -> str:
    colour, fading = COLOURS[domain % len(COLOURS)], 1 / (1 + domain // len(COLOURS))
    place = f'x="{left:.1f}" y="{top:.1f}" width="{width:.1f}" height="{height:.1f}"'
    return f'<rect {place} fill="{colour}" opacity="{fading:.2f}"/>'


def _printable(name: str) -> str:
    return "".join(filter(str.isprintable, name))
