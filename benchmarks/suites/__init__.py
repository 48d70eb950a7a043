"""One module a subject. Its CASES are generators of Ratio and Figure."""
