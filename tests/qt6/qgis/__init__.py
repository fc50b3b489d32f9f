"""A stand-in for QGIS 4, which cannot be installed here, around the real PyQt6."""
