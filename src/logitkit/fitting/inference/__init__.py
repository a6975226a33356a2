"""How precise an estimate is."""
