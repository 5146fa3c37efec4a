"""Profiles: the settings that many customers share, and a project's link to one."""
