"""The adapter for Meta-World, which needs the extra `sim`."""
