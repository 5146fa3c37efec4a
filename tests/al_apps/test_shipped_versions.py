"""BC refuses changed content under a version that it has seen, and `connector install` would not even upload it."""

import hashlib

import pytest

from bcdesk.al_apps.apps import CONNECTOR, SERVICE_TASKS, WRITER, Version

# Add a line for each new version. Replace a digest only if its version has never been released.
DIGESTS = {
    CONNECTOR: {
        "1.1.0.0": "0cfd43315c84b0f1",
    },
    SERVICE_TASKS: {
        "1.1.0.0": "818594d25dfa4cc1",
    },
    WRITER: {
        "1.0.0.0": "2d064cd5284f7159",
    },
}


def digest_of(sources):
    text = "".join(f"{name}\0{content}\0" for name, content in sorted(sources.items()))
    return hashlib.sha256(text.encode()).hexdigest()[:16]


@pytest.mark.parametrize("app", DIGESTS, ids=lambda app: app.folder)
def test_the_version_rises_whenever_the_source_changes(app):
    digest = digest_of(app.sources())
    advice = f"The source of {app.name} now has the digest {digest}. Raise its version in app.json, and record both."
    assert DIGESTS[app].get(str(app.version)) == digest, advice
    assert app.version == max(map(Version.parse, DIGESTS[app]))
    assert app.version.build == 0, "The fourth number belongs to builds."
