"""A project's health: gathering the facts, judging them in `judgement.py`, and telling people."""
