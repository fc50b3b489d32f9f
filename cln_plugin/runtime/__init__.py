"""The private environment and the child process that runs in it."""
