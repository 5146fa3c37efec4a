"""The installed apps."""

from collections.abc import Mapping
from importlib.resources import files
from typing import NamedTuple

import msgspec

BASE_APPLICATION = "437dbf0e-84ff-417a-965d-ed2bb9650972"
CONNECTOR = "e2ef1c45-e217-42f8-a776-a42b01ec4c76"
SERVICE_TASKS = "aeac0a7c-f02f-421a-93e5-c73bee9d8531"
WRITER = "5d0b8e64-7c2f-4a91-b3e5-19a6c4f08d27"

APPLICATION_VERSION = "29.0.0.0"

_PRIME = 2**31 - 1


class BcApp(NamedTuple):
    name: str
    publisher: str
    version: str


def initial_apps() -> dict[str, BcApp]:
    """Returns the apps by id. Our own have the versions that bcdesk ships."""
    apps = {BASE_APPLICATION: BcApp("Base Application", "Microsoft", APPLICATION_VERSION)}
    for folder in ("al", "al_tasks", "al_write"):
        manifest = msgspec.json.decode((files("bcdesk_resources") / folder / "app.json").read_bytes())
        apps[manifest["id"]] = BcApp(manifest["name"], manifest["publisher"], manifest["version"])
    return apps


def apps_digest(apps: Mapping[str, BcApp]) -> str:
    """Hashes the apps' ids and versions exactly as the connector does."""
    total = 0
    for app_id, app in apps.items():
        hashed = 0
        for letter in f"{app_id} {app.version}":
            hashed = (hashed * 131 + ord(letter)) % _PRIME
        total += hashed * hashed % _PRIME
    return str(total)
