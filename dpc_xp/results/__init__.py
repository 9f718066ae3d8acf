"""What users get back, the same for every space."""
