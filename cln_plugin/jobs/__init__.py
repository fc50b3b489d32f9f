"""What the plugin does, as plain functions of an options dataclass and a feedback object."""
