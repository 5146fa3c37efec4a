"""Runs the scenarios against the shipped AL, or against a copy of it with a mistake planted."""

import inspect
from contextlib import closing

from bcdesk.al_apps.apps import CONNECTOR, SERVICE_TASKS, WRITER
from tests.al import connector_scenarios, task_scenarios, writer_scenarios
from tests.al.calling import Caller
from tests.al.server import AlServer


def _functions_of(module):
    functions = inspect.getmembers(module, inspect.isfunction)
    return {name: each for name, each in functions if each.__module__ == module.__name__}


SCENARIOS = {
    CONNECTOR: _functions_of(connector_scenarios),
    SERVICE_TASKS: _functions_of(task_scenarios),
    WRITER: _functions_of(writer_scenarios),
}


def play(app, name, program):
    with AlServer(rows=60, programs={app.id: program}) as server, closing((caller := Caller(server)).http):
        SCENARIOS[app][name](caller)
