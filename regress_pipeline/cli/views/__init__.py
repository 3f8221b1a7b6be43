"""What the commands print in a terminal. Imported only once a command runs, so that `--help` stays quick."""
