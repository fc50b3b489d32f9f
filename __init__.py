"""Closed-loop super-resolution of infrared and thermal rasters, as a QGIS plugin."""


def classFactory(iface: object) -> object:
    """Called by QGIS. The import waits until now because the child process has no QGIS."""
    from .cln_plugin.qgis_app.plugin import Plugin

    return Plugin(iface)
