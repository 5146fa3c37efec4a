"""The manual, shown in the window without a network."""
