"""What a kind of study declares to the platform: its tables, steps, report and oracle."""
