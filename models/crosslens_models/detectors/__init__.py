"""Each detector turns images into regions. `crosslens_models.part_kinds` lists them."""
