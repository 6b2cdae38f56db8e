"""From cells to typed columns: numbers, categories, dates and text."""
