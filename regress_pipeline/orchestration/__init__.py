"""Thin assets, checks and jobs: the only code that imports Dagster."""
