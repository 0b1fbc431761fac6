#!/usr/bin/env python3
"""Checks that each code block of the manual equals the part of the sample that the comment above it names.

<!-- sample: PATH -->                           the whole file, relative to the repository
<!-- sample: PATH [NAME] -->                    the lines between `// [NAME]` and the next `// [end]`
<!-- sample: PATH from "FIRST" to "LAST" -->    from the line that contains FIRST to the next one that contains LAST
"""

import argparse
import difflib
import re
import sys
import textwrap
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
MARKER = re.compile(r"^<!--\s*sample\b", re.MULTILINE)
BLOCK = re.compile(
    r'^<!-- sample: (?P<path>\S+)(?: \[(?P<region>[\w-]+)\]| from "(?P<first>.+)" to "(?P<last>.+)")? -->\n+'
    r"```\w+\n(?P<code>(?:.*\n)*?)```$",
    re.MULTILINE,
)


def find_line(lines: list[str], text: str, start: int, path: str) -> int:
    for index in range(start, len(lines)):
        if text in lines[index]:
            return index
    raise ValueError(f"{path} has no line that contains {text!r} at or after line {start + 1}")


def read_excerpt(root: Path, block: re.Match[str]) -> str:
    path = block["path"]
    lines = (root / path).read_text(encoding="utf-8").splitlines(keepends=True)
    if block["region"]:
        start = find_line(lines, f"// [{block['region']}]", 0, path) + 1
        lines = lines[start : find_line(lines, "// [end]", start, path)]
    elif block["first"]:
        start = find_line(lines, block["first"], 0, path)
        lines = lines[start : find_line(lines, block["last"], start, path) + 1]
    return textwrap.dedent("".join(lines)).strip("\n") + "\n"


def regenerate_page(root: Path, text: str) -> str:
    """Returns the page with the code of every marked block read again from its sample."""
    for marker in MARKER.finditer(text):
        if not BLOCK.match(text, marker.start()):
            line_number = text.count("\n", 0, marker.start()) + 1
            raise ValueError(f"line {line_number}: expected a sample comment as in --help, followed by a code block")
    return BLOCK.sub(lambda block: text[block.start() : block.start("code")] + read_excerpt(root, block) + "```", text)


def check_page(root: Path, page: Path, *, update: bool) -> str | None:
    """Returns the page's diagnostic, if it has one."""
    name = str(page.relative_to(root))
    try:
        actual = page.read_text(encoding="utf-8")
        expected = regenerate_page(root, actual)
        if actual == expected:
            return None
        if update:
            page.write_text(expected, encoding="utf-8")
            return None
    except (OSError, ValueError) as error:
        return f"{name}: {error}"
    difference = difflib.unified_diff(actual.splitlines(), expected.splitlines(), name, "expected", lineterm="")
    return "\n".join([*difference, f"{name} differs from its samples; run docs/check_samples.py --update"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--update", action="store_true", help="rewrite the blocks that differ")
    arguments = parser.parse_args()
    pages = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if diagnostics := [text for page in pages if (text := check_page(ROOT, page, update=arguments.update))]:
        sys.exit("\n".join(diagnostics))


if __name__ == "__main__":
    main()
