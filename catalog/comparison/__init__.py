"""Which entries apply to a user's numbers, and how they rank."""
