"""The columns of a table become a matrix."""
