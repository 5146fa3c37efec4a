import pytest

from bcdesk.model.errors import InputError
from bcdesk.model.remote import RemoteFile
from bcdesk.setup.export_place import ExportPlace


@pytest.mark.parametrize("scheme", ["ftp", "ftps", "sftp"])
@pytest.mark.parametrize("path", ["a.csv", "/in/a.csv", "in/{company}/100% æ@:.csv"])
@pytest.mark.parametrize(("host", "port"), [("files.example.com", ""), ("::1", "2222")])
def test_the_fields_are_read_back_from_their_address(scheme, path, host, port):
    place = ExportPlace(path, scheme, host, port, "me:1@example.com")
    assert ExportPlace.of(place.to) == place
    assert RemoteFile.parse(place.to).path == path


@pytest.mark.parametrize(("host", "port"), [("me:secret@host", ""), ("sftp://host", ""), ("host", "secret")])
def test_a_field_with_more_than_its_part_is_refused_without_quoting_it(host, port):
    with pytest.raises(InputError) as refusal:
        _ = ExportPlace("a.csv", "sftp", host, port, "me").to
    assert "secret" not in str(refusal.value)
