import json

import pytest

from bcdesk.bc.auth.delegated import read_cache, write_cache
from bcdesk.model.errors import BcdeskError

STORED = {
    "version": 1,
    "salt": "ewG6qvZxOvq6hDY3irNF4Qc6Sg13roYrbDw+NG9v0Bo=",
    "data": "jMiMW4fGallMu3u7x7FDnGT/OMMCrWi96OII6dM=",
}


def test_a_stored_sign_in_opens_with_its_key_only(tmp_path):
    (path := tmp_path / "cache").write_text(json.dumps(STORED))
    assert (read_cache(path, "key"), read_cache(path, "other")) == ("saved sign-in", "")


def test_it_is_written_with_the_same_members(tmp_path):
    write_cache(path := tmp_path / "cache", "key", "Søren")
    assert (json.loads(path.read_text()).keys(), read_cache(path, "key")) == (STORED.keys(), "Søren")


@pytest.mark.parametrize("text", ["", "[]", '{"version": 1}', json.dumps(STORED | {"salt": ""})])
def test_a_damaged_one_reads_as_empty(tmp_path, text):
    (path := tmp_path / "cache").write_text(text)
    assert read_cache(path, "key") == ""


def test_one_of_a_later_format_is_refused(tmp_path):
    (path := tmp_path / "cache").write_text('{"version": 2}')
    with pytest.raises(BcdeskError, match="later bcdesk"):
        read_cache(path, "key")
