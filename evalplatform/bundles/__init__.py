"""A study in one file that anyone can rebuild: writing it, and checking one that was sent."""
