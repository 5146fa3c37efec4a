"""Sending a mail: through an SMTP server, or through Microsoft Graph."""

from bcdesk.health.alerts.mail import graph, smtp
from bcdesk.project import Project


def send_mail(project: Project, subject: str, text: str) -> None:
    if project.settings.alerts.mail_via == "graph":
        graph.send(project, subject, text)
    else:
        smtp.send(project, subject, text)
