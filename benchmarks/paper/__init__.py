"""Tables 5, 6 and 7 of Zhang et al. 2023, with the paper's own networks."""
