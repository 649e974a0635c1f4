"""Each detector turns images into regions. `models.bundle` lists them."""
