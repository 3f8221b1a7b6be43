"""Find out whether a new LLM or prompt breaks your app before it ships."""
