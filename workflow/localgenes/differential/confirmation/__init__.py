"""Testing candidate modules on cells that played no part in finding them."""
