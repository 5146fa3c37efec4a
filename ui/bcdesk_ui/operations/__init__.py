"""The Operations page: watching a project, telling someone, and tidying up."""
