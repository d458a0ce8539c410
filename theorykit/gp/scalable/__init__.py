"""The other scalable approximations that the slides list."""
