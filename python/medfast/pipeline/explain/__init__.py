"""Each column's contribution to each row's log-odds."""
