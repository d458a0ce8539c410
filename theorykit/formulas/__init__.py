"""The one parser of formulas, their normal form, and their ranges over a box."""
