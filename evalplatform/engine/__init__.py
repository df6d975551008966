"""One run of one study, its comparison with what is published, and the nightly rebuild."""
