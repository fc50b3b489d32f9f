"""All that imports QGIS."""
