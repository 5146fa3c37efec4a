"""The one judgement of a project's health: pure functions over stored facts. Nothing here reads or writes anything."""
