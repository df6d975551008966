"""A slow, plain calculation that shares no code with production."""
