"""Several dates of one place, fused into one finer image. `series.py` is the way in."""
