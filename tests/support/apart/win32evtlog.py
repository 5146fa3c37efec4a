"""Takes the place of pywin32's module, in the tests and the processes they start, so that no entry reaches Windows."""


def RegisterEventSource(server, source):
    return source


def ReportEvent(handle, level, category, number, user, texts, data):
    pass


def DeregisterEventSource(handle):
    pass
