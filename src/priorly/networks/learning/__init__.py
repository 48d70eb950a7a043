"""Learning networks from tables: the probabilities for a given graph, and the graph itself."""
