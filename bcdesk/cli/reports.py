"""bcdesk reports: the views for reports, and what is built on them."""

import click


@click.group()
def reports() -> None:
    """Make views and files for building reports."""
