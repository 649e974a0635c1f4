"""Keyword search.

`words` splits a text, `item_texts` lists the texts of an item, and `keyword_fields` chooses among
them. `full_text` asks the database's index, and `lookup` finds the items that have certain words.
"""
