"""Finding candidate modules, in cells that are all that this folder is given."""
