"""From a model of the prior to a posterior: the likelihood, the tuning and the trend."""
