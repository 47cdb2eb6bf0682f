"""What each kind of certificate asks of its fact, and what it measures."""
