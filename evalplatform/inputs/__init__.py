"""Finding studies, and reading their settings and tables as people save them."""
