"""The client of the app bcdesk writer."""

from bcdesk.bc.writing.client import open_writer

__all__ = ["open_writer"]
