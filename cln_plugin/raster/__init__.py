"""All that imports GDAL."""
