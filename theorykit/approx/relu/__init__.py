"""The explicit ReLU networks behind Li's Lemma 2."""
