"""From counts to log-normalized expression and principal components."""
