"""Profiles in the window: choosing one, saving one, and taking its changes."""
