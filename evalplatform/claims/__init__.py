"""What may be said of an estimate, and whether it passes a gate. It knows no kind."""
