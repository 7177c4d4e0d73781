"""The two papers as experiments: their settings, their runs and the verdicts on their claims."""
