"""Bayesian networks: the graph, inference, learning and file formats."""
