"""The other scalable approximations that Szabó (2025) lists.

Each has a file for its estimator and solver, and one for its model: `experts` and `block_diagonal`,
`variational` and `low_rank`, `iterative` and `krylov`.
"""
