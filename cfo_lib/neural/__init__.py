"""Sigmoid networks, and the ways to train them."""
