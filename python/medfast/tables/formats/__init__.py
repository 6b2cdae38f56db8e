"""From bytes to cells: a file of any format as columns of text or numbers."""
