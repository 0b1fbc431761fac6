"""A line chart of ratios over a logarithmic axis, as SVG."""

import math
from typing import NamedTuple
from xml.etree import ElementTree

WIDTH, HEIGHT = 720, 400
LEFT, RIGHT, TOP, BOTTOM = 56, 690, 72, 346
COLOURS = ["#0b63ce", "#d9730d", "#777777"]
GRID_STEP = 0.5


class Series(NamedTuple):
    name: str
    points: list[tuple[int, float]]


def draw_chart(title: str, axis: str, series: list[Series]) -> str:
    counts = [count for count, _ in series[0].points]
    steps = math.floor(max(value for one in series for _, value in one.points) / GRID_STEP + 1.2)
    svg = ElementTree.Element("svg", xmlns="http://www.w3.org/2000/svg", viewBox=f"0 0 {WIDTH} {HEIGHT}")
    svg.attrib |= {"font-family": "sans-serif", "font-size": "13", "text-anchor": "middle"}

    def add(tag: str, text: str | None = None, **attributes: str | float) -> None:
        values = {key.replace("_", "-"): v if isinstance(v, str) else f"{v:.1f}" for key, v in attributes.items()}
        ElementTree.SubElement(svg, tag, values).text = text

    def map_x(count: int) -> float:
        return LEFT + 16 + (RIGHT - LEFT - 32) * math.log(count / counts[0]) / (math.log(counts[-1] / counts[0]) or 1)

    def map_y(value: float) -> float:
        return BOTTOM - (BOTTOM - TOP) * value / (steps * GRID_STEP)

    add("rect", width=WIDTH, height=HEIGHT, fill="white")
    add("text", title, x=WIDTH / 2, y=24, font_size=16)
    add("text", axis, x=(LEFT + RIGHT) / 2, y=BOTTOM + 42)
    for value in (step * GRID_STEP for step in range(steps + 1)):
        add("line", x1=LEFT, x2=RIGHT, y1=map_y(value), y2=map_y(value), stroke="black" if value == 1 else "#dddddd")
        add("text", f"{value:.1f}", x=LEFT - 20, y=map_y(value) + 4)
    for count in counts:
        add("text", str(count), x=map_x(count), y=BOTTOM + 20)
    for index, (one, colour) in enumerate(zip(series, COLOURS, strict=False)):
        path = " ".join(f"{map_x(count):.1f},{map_y(value):.1f}" for count, value in one.points)
        add("polyline", points=path, fill="none", stroke=colour, stroke_width=2.5)
        for count, value in one.points:
            add("circle", cx=map_x(count), cy=map_y(value), r=3.5, fill=colour)
        legend = LEFT + 60 + 190 * index
        add("circle", cx=legend, cy=48, r=5, fill=colour)
        add("text", one.name, x=legend + 12, y=52, text_anchor="start")
    for count, value in series[0].points:
        add("text", f"{value:.2f}", x=map_x(count), y=map_y(value) - 10, fill=COLOURS[0])
    ElementTree.indent(svg)
    return ElementTree.tostring(svg, encoding="unicode") + "\n"
