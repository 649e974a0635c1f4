"""Keyword search.

`words` splits a text, `item_texts` lists the texts of an item,
`full_text` asks the database's index, and `lookup` finds the items that have certain words.
"""
