"""The default model: it reads a sentence into things, and looks for each among the regions."""
