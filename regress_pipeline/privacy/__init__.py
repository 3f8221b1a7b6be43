"""Finding personal data in logged turns, and replacing it with stand-ins."""
