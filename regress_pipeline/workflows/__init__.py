"""What a user does with the engine, one module or package for each command."""
