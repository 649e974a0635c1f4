"""Looks after a collection: tags, doubtful captions, duplicates and exports."""
