"""Reads what users give: image files, texts, caption files and folders."""
