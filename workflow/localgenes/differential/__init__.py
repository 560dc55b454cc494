"""DiCoLo: genes that co-localize in one condition and not in another."""
