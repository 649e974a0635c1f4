"""Keyword search.

`words` splits a text, `item_texts` lists the texts of an item and locates matches in them,
`full_text` asks the database's index, and `lookup` finds the items that a query's words single out.
"""
