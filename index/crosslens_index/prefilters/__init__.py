"""Vector indexes for the first stage of a search. They find the views nearest to a query."""
