"""Drawing a stratified sample of turns from the logs."""
