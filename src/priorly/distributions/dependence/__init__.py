"""One-dependence models: each column given the class and one other column."""
