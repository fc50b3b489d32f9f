"""Build the zip that QGIS installs: python launch.py tools.package FOLDER"""

import sys
import zipfile
from pathlib import Path

from ..cln_plugin.core.about import ROOT, version

PACKAGE = "cln_superres"
SHIPPED = (
    *("__init__.py", "api.py", "launch.py", "metadata.txt", "LICENSE", "README.md", "CHANGELOG.md"),
    *("cln_plugin/**/*.py", "training/**/*.py", "resources/**/*.*", "docs/**/*.*"),
    *("models/**/*.onnx", "models/README.md"),
)


def build_zip(folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{PACKAGE}-{version()}.zip"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for file in sorted({file for pattern in SHIPPED for file in ROOT.glob(pattern)}):
            if not file.name.endswith(".aux.xml"):  # QGIS leaves statistics beside the sample
                archive.write(file, f"{PACKAGE}/{file.relative_to(ROOT).as_posix()}")
    return path


if __name__ == "__main__":
    print(build_zip(Path(sys.argv[1])))
