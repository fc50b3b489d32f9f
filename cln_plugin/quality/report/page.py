"""Fills the templates of resources/reports. Every value is escaped, so users' text stays text."""

from __future__ import annotations

import base64
import os
import sys

from ...core.about import ROOT, version

try:
    import jinja2
except ImportError:  # The runtime of version 0.1 has none, so QGIS lends it its own.
    sys.path.append(os.environ.get("CLN_LENT_JINJA2", os.devnull))
    try:
        import jinja2
    finally:
        sys.path.pop()

_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(ROOT / "resources" / "reports"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters["base64"] = lambda content: base64.b64encode(content).decode()
_TEMPLATES.filters["number"] = format  # with Python's format specifications, such as "+.2f"


def render(template: str, **values: object) -> bytes:
    """One HTML file that needs nothing else."""
    page = _TEMPLATES.get_template(template).render(version=version(), **values)
    return page.encode("utf-8", "replace")  # a file's name need not be valid Unicode
