"""The Vecchia core: graphs, their factors, and the posterior in both forms."""
