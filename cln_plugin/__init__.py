"""The plugin: everything but training. See docs/architecture.md."""
