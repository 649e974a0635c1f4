"""The types of the answers, as scripts/generate-client writes them."""
