"""The LIBERO benchmark: its adapter, monitors and policies."""
