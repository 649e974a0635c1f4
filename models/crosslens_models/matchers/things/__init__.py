"""The default model: it parses a sentence into things, and looks for each among the regions."""
