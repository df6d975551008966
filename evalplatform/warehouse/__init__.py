"""What is stored, and the catalog and reports folder that are derived from it."""
