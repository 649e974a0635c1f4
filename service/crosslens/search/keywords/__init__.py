"""Keywords in a search: which words to look for, which items they lift, and where they are."""
