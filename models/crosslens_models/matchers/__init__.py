"""Each module has the image encoder, the text encoder and the scorer of one model."""
