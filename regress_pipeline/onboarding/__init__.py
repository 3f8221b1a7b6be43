"""Starting a project from what a team already has."""
