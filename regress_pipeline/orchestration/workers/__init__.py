"""Runs on Celery workers, which REGRESS_BROKER turns on. Only this needs the `workers` extra."""
