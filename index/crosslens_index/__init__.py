"""Storage and lookup of arrays and ids. Knows no model and no HTTP."""
