"""Runs in the child: comparing one image with another."""
