"""Service mode: one process that runs a project's schedules, and the tasks that Business Central hands it."""
