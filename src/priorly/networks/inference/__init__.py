"""Answering questions on a network, exactly or by sampling. Everything here works on codes, not names."""
