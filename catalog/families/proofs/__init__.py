"""Arguments that several entries share."""
