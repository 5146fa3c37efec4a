"""Sending alerts by mail, to webhooks and to the Windows event log."""
