"""`cln batch`: a folder or a pattern of rasters and products, on this machine or on a cluster."""
