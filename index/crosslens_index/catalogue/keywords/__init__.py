"""Words, and the databases' own full-text indexes of them."""
