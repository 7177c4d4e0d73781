"""The search loop, the box, and a file for each method."""
