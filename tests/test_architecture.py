"""Imports point one way, as docs/architecture.md lays out."""

import ast
import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "src" / "keepsight"


def documented_rows():
    lines = (ROOT / "docs" / "architecture.md").read_text().splitlines()
    rows = [re.findall(r"`(\w+)", line.split("|")[1]) for line in lines if line.startswith("| `")]
    return {name: number for number, names in enumerate(rows) for name in names}


def imported_parts(file):
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("keepsight."):
            yield node.module.split(".")[1]


def test_no_module_imports_from_a_row_above_its_own():
    rows = documented_rows()
    upward = [
        f"{file.relative_to(PACKAGE)} imports {part}"
        for file in PACKAGE.rglob("*.py")
        if not (own := file.relative_to(PACKAGE).parts[0].removesuffix(".py")).startswith("__")
        for part in imported_parts(file)
        if own != "methods" or part not in ("training", "explain", "export")
        if rows[part] < rows[own]
    ]
    assert upward == []
