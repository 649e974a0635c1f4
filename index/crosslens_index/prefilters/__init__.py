"""Indexes that find the views whose global vectors are nearest to a query's."""
