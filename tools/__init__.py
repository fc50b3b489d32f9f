"""Commands for working on the plugin. They are not shipped."""
