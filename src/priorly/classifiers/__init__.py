"""The classifiers, and the decisions and explanations that all of them share."""
