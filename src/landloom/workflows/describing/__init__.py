"""What landloom sees in a file."""
