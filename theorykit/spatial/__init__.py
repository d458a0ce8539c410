"""Regression on covariates at sites: Li's comparators, and a trend plus a field."""
