"""Checks as PDF reports, tables and figures."""
