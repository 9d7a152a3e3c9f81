"""What the end-to-end tests stand on. tests/README.md is the guide."""
