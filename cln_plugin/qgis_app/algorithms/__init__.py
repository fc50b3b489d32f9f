"""The Processing algorithms, a file each."""
