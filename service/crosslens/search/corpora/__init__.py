"""What a search looks through: a stored collection, or items in memory."""
