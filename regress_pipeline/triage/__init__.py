"""From a red gate to a decision: reading a finished comparison, and acting on it."""
