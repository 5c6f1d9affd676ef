"""Markdown tables, for reports and for the figures in the docs."""

from collections.abc import Iterable, Sequence


def format_table(headings: Sequence[object], rows: Iterable[Sequence[object]]) -> str:
    """Padded, so that it reads in a terminal too. All columns but the first align right."""
    lines = [[str(cell) for cell in line] for line in (headings, *rows)]
    first, *others = (max(map(len, column)) for column in zip(*lines, strict=True))
    lines.insert(1, ["-" * first, *(":".rjust(width, "-") for width in others)])
    return "\n".join(
        _line([name.ljust(first), *map(str.rjust, cells, others)]) for name, *cells in lines
    )


def start_table(*headings: object) -> None:
    """Print the top of a table whose rows take a while to measure."""
    print(format_table(headings, []), flush=True)


def add_row(*cells: object) -> None:
    print(_line(cells), flush=True)


def _line(cells: Iterable[object]) -> str:
    return f"| {' | '.join(map(str, cells))} |"
