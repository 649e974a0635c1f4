"""Opens the image formats that need more than Pillow gives, and converts their pixels."""
