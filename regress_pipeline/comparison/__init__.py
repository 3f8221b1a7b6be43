"""The engine that runs every comparison, its stages, and the runs that it keeps."""
