"""What is too small to show, because it could point to a person."""

MIN_PATIENTS = 5
WITHHELD = "–"
