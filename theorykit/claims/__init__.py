"""The catalogue of statements that ``theorykit verify`` puts on trial."""
