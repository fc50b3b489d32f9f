"""QGIS 4 knows a value of an enum only through its enum, and QGIS 3 knows both spellings."""

import ast
import enum
from functools import reduce

from cln_superres.cln_plugin.core.about import ROOT


def unscoped_values(code):
    tree = ast.parse(code)
    imported = {
        name.name: __import__(node.module, fromlist=[name.name])
        for node in ast.walk(tree)
        if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("qgis.")
        for name in node.names
    }
    for node in ast.walk(tree):
        first, *rest = ast.unparse(node).split(".") if isinstance(node, ast.Attribute) else [""]
        if first in imported and all(map(str.isidentifier, rest)):
            owner = reduce(getattr, [first, *rest[:-1]], imported[first])
            value = getattr(owner, rest[-1])
            if isinstance(value, (int, enum.Enum)) and type(value) not in (owner, int, bool):
                yield ast.unparse(node)


def test_every_value_is_named_through_its_enum():
    imports = "from qgis.core import QgsProcessingParameterFile, QgsProcessing\n"
    for name in ("QgsProcessingParameterFile.Folder", "QgsProcessing.TypeRaster"):
        assert list(unscoped_values(imports + name)) == [name]
    files = (ROOT / "cln_plugin" / "qgis_app").rglob("*.py")
    assert not [name for file in files for name in unscoped_values(file.read_text())]
