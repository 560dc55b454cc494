"""Reading samples, and the tables that the workflow writes."""
