"""Run tasks on workers and keep their results. Nothing here knows of regression."""
