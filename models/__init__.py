"""The bundled models, and the recipe that rebuilds them."""
