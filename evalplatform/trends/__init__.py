"""Many runs of one thing over time: when it changed, and by how much. It knows no kind."""
