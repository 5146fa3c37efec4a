"""Every customer on one screen."""
