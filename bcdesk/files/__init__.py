"""Reading and writing files: text as people save it, atomic replacement, versioned JSON and templates."""
