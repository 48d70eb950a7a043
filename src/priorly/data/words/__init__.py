"""Words in any script: the tokenizer, stop words and the vocabulary."""
