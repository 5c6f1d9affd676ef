"""Markdown tables, for reports and for the figures in the docs."""

from collections.abc import Iterable, Sequence


def format_table(headings: Sequence[object], rows: Iterable[Sequence[object]]) -> str:
    """Padded, so that it reads in a terminal too."""
    lines = [[str(cell) for cell in line] for line in (headings, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(_line(map(str.ljust, line, widths)) for line in lines)


def start_table(*headings: object) -> None:
    """Print the top of a table whose rows take a while to measure."""
    print(format_table(headings, []), flush=True)


def add_row(*cells: object) -> None:
    print(_line(cells), flush=True)


def _line(cells: Iterable[object]) -> str:
    return f"| {' | '.join(map(str, cells))} |"
