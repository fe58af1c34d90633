"""Figures as Markdown."""

from collections.abc import Iterable, Sequence


def figure(value: float | str | None) -> str:
    if value is None or isinstance(value, str):
        return value or "–"
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def table(heads: Sequence[str], rows: Iterable[Sequence[float | str | None]]) -> str:
    lines = [heads, ["---"] + ["---:"] * (len(heads) - 1), *([figure(cell) for cell in row] for row in rows)]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)
