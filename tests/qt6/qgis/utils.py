from typing import Any

iface: Any = None
