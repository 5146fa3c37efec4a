"""The Files page: exports, and importing a file into Business Central."""
