"""One offline page that says what a run found."""
