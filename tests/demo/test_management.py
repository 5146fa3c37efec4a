"""The demo's APIs for installing apps, asked as Microsoft's pages describe them and without bcdesk's client."""

import httpx
import pytest

from bcdesk.al_apps.apps import CONNECTOR
from bcdesk.demo.errors import StepError
from bcdesk.demo.server import DemoServer
from tests.support.compiler import package_of

ADMIN = "/admin/v2.29/applications/BusinessCentral/environments/Production"


@pytest.fixture
def server():
    with DemoServer(rows=10, connector=False) as server:
        yield server


@pytest.fixture
def client(server):
    with httpx.Client(base_url=server.url.partition("/v2.0")[0], auth=("demo", "demo"), trust_env=False) as client:
        yield client


@pytest.fixture
def automation(server, client):
    company = client.get(f"{server.url}/api/v2.0/companies").json()["value"][0]["id"]
    return f"{server.url}/api/microsoft/automation/v2.0/companies({company})"


def connector(version):
    return package_of(CONNECTOR.sources(), version=version)


def upload(client, content, name="a.app", accept="true"):
    files = {"extensionFile": (name, content)}
    return client.post(f"{ADMIN}/apps/pteInstall", files=files, data={"acceptIsvEula": accept})


def info(server, client):
    body = {"request": "{}"}
    return client.post(f"{server.url}/ODataV4/bcdesk_Info", params={"company": server.companies[0]}, json=body)


def test_the_connector_is_served_with_the_uploaded_version_once_the_deployment_ends(server, client):
    content = connector("7.1.0.5")
    started = upload(client, content).json()
    assert (started["status"], started["targetAppVersion"], started["appId"]) == ("running", "7.1.0.5", CONNECTOR.id)
    assert (info(server, client).status_code, server.installed_package(CONNECTOR.id)) == (404, None)

    operation = f"{ADMIN}/apps/{CONNECTOR.id}/operations/{started['id']}"
    assert [client.get(operation).json()["status"] for _ in range(3)] == ["Running", "Running", "Succeeded"]
    assert '"connector":"7.1.0.5"' in info(server, client).json()["value"]
    assert server.installed_package(CONNECTOR.id).content == content


def test_a_version_is_refused_a_second_time_even_after_it_failed(server, client):
    server.management(failDeployment="The schema cannot be synchronized.", polls=0)
    upload(client, connector("7.1.0.5"))
    (failed,) = client.get(f"{ADMIN}/apps/{CONNECTOR.id}/operations").json()["value"]
    assert (failed["status"], failed["errorMessage"]) == ("Failed", "The schema cannot be synchronized.")
    assert CONNECTOR.id not in server.apps

    server.management()
    assert "same App ID and version" in upload(client, connector("7.1.0.5")).json()["message"]
    assert upload(client, connector("7.1.0.6")).status_code == 200


def test_an_upgrade_that_gives_a_table_another_id_fails(server, client):
    server.management(polls=0)
    for content in (connector("7.1.0.5"), package_of(CONNECTOR.sources(60_000), version="7.1.0.6")):
        upload(client, content)
        last = client.get(f"{ADMIN}/apps/{CONNECTOR.id}/operations").json()["value"][-1]
    assert 'table 77400 "bcdesk Marker" was removed' in last["errorMessage"]
    assert server.apps[CONNECTOR.id].version == "7.1.0.5"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"accept": "false"}, "acceptIsvEula"),
        ({"name": "a.zip"}, "extension .app"),
        ({"content": b"NAVX"}, "not a valid extension package"),
        ({"content": connector("7.1.0.5")[40:]}, "NAVX header"),
        ({"content": connector("7.1.0.5")[:-30]}, "not a valid extension package"),
        ({"content": connector("7.1")}, "version"),
    ],
)
def test_a_wrong_upload_is_refused(server, client, change, message):
    reply = upload(client, **{"content": connector("7.1.0.5")} | change)
    assert (reply.status_code, server.uploads) == (400, [])
    assert message in reply.json()["message"]


def test_a_leftover_record_must_be_used_again(server, client, automation):
    server.management(leftoverUpload=True, polls=1)
    assert client.post(f"{automation}/extensionUpload", json={"schedule": "Current version"}).status_code == 400
    (left,) = client.get(f"{automation}/extensionUpload").json()["value"]
    record = f"{automation}/extensionUpload({left['systemId']})"
    headers = {"Content-Type": "application/octet-stream"}
    assert client.patch(f"{record}/extensionContent", content=b"", headers=headers).status_code == 400
    client.patch(f"{record}/extensionContent", content=connector("7.1.0.5"), headers=headers | {"If-Match": "*"})
    assert client.post(f"{record}/Microsoft.NAV.upload").status_code == 204

    statuses = [client.get(f"{automation}/extensionDeploymentStatus").json()["value"][0]["status"] for _ in range(2)]
    assert statuses == ["InProgress", "Completed"]
    assert client.get(f"{automation}/extensionUpload").json()["value"] == []
    assert server.apps[CONNECTOR.id].version == "7.1.0.5"


def test_rights_and_the_kind_of_environment_are_set_over_http(server, client, automation):
    options = {"adminCenter": "denied", "automation": "no_permission_sets", "environmentType": "Sandbox"}
    assert client.post(f"{server.url}/demo/management", json=options).status_code == 200
    assert (client.get(f"{ADMIN}/apps").status_code, client.get(f"{automation}/extensions").status_code) == (403, 403)
    assert client.get("/environments/v1.2").json()["value"][0]["type"] == "Sandbox"
    assert client.get(f"{ADMIN}/apps", auth=None).status_code == 401
    with pytest.raises(StepError, match="adminCenter"):
        server.management(adminCenter="maybe")
