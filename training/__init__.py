"""Runs in the child: all that imports PyTorch."""
