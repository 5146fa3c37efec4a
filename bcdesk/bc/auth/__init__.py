"""Signing in to Business Central."""
