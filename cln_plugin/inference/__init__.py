"""Runs in the child: the ONNX session and the choice of device."""

import os

# ONNX Runtime reads this as it is imported, which only modules of this package do.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
