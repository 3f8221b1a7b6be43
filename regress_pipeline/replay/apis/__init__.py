"""One file for each API that a live model can stand behind."""
