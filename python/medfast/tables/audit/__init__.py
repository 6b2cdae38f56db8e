"""From typed columns to a cohort: each column's role, the patients, and what would leak."""
