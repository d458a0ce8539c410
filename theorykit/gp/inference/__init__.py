"""From data to a Gaussian process's posterior.

A Gaussian process has a kernel and three other parts:

- `trend`: the linear part of its mean;
- `tuning`: which parameters are learned, and how;
- `solver`: how the covariance is represented, as a `model`.

A solver searches the `space` that the tuning allows for the top of the `likelihood`, on a `lattice`
or by an `ascent` with gradients. For each response it returns an `estimate`, with its `posterior`.
"""
