"""From a sentence to its reading: the things that it names, and what it says of them."""
