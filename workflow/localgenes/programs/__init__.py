"""The gene programs of a whole study, and how they change between its samples."""
