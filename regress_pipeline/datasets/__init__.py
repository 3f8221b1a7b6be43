"""Dataset versions: the cases that both models answer."""
