"""What a user does with the run, one module or package for each command."""
