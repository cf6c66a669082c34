"""Matching by words: queries, scores and the relevance cut."""
