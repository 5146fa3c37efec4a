import re

import pytest

from bcdesk.files.reading import read_text
from bcdesk.model.errors import InputError
from bcdesk.project import Project

FORMS = {
    "byte order mark": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16 big endian": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "windows-1252": lambda text: text.encode("cp1252"),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "no last line end": str.rstrip,
    "pasted indents": lambda text: re.sub("(?m)^", "\xa0\xa0", text),
    "pasted spaces": lambda text: text.replace(" = ", "\xa0=\xa0"),
    "capitals": lambda text: re.sub(r'(?m)^\[*\w+|"basic"', lambda found: found[0].upper(), text),
    "quoted numbers": lambda text: re.sub(r"= (\d+)", r'= "\1"', text),
    "one company": lambda text: re.sub(r'\[(".*")\]', r"\1", text),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_file_as_people_save_it_is_read_and_saved_like_a_clean_one(opened, sample, form):
    clean = opened().settings
    project = opened(FORMS[form](sample))
    assert project.settings == clean
    assert clean.source.companies == ("Müller & Söhne GmbH",)
    renamed = clean.model_copy(update={"name": "Łódź"})
    project.save(renamed)
    again = Project.open(project.folder)
    assert again.settings == renamed
    assert re.findall("#.*", again.text) == re.findall("#.*", sample)


@pytest.mark.parametrize(
    ("old", "new", "code", "words"),
    [
        ('"ann"', '"ann', "syntax", "line 8"),
        ('"ann"', "“ann”", "syntax", "curly quotation marks"),
        ('"ann"', r'"CORP\ann"', "syntax", "single quotes"),
        ('"ann"', r'"CORP\bob"', "syntax", r"in user, TOML takes \b"),
        ("///replica", r"///data\replica", "syntax", "single quotes"),
        ("version = 1", "version = 2\nnew_key = 1", "version", "Upgrade bcdesk"),
        ('output = "Customer"', 'veiw = "x"', "invalid", 'number 1 has the unknown key veiw. Did you mean "view"?'),
        ("[destination]", "[target]", "invalid", "unknown key target"),
        ('connect = "sqlite:///replica.db"', "", "invalid", "connect in [destination] is missing"),
        ('auth = "basic"', 'auth = "basic"\nAuth = "s2s"', "invalid", "auth twice"),
        ('"basic"', '"oauth"', "invalid", "auth in [source] should be 's2s'"),
        ('"basic"', '"s2s"', "invalid", "needs client_id"),
        ('"basic"', '"s2s"\nclient_id = "a"', "invalid", "needs tenant"),
        ('"basic"', '"basic"\nlogin_url = "http://127.0.0.1"', "invalid", "must start with https"),
        ('"ann"', '""', "invalid", "needs user"),
        ("https:", "http:", "invalid", "allow_http = true"),
        ("table = 17", "table = true", "invalid", "table in [[tables]] number 2 must be a number"),
        ("table = 17", "table = 0", "invalid", "needs table, a number from 1 up"),
        ('"Customer"', '"BCDESK_companies"', "invalid", "kept for bcdesk's own tables"),
        ("version = 1", 'time_zone = "Mars/Olympus"', "invalid", "is not a time zone"),
    ],
)
def test_a_mistake_is_named_with_its_place_and_its_remedy(opened, sample, old, new, code, words):
    with pytest.raises(InputError) as caught:
        opened(sample.replace(old, new))
    assert caught.value.code == f"project.{code}"
    assert "bcdesk.toml" in caught.value.what
    assert words in str(caught.value)
    assert caught.value.next_step


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("auth =", 'Password = "hunter2"\nauth ='),
        ("https://", "https://ann:hunter2@"),
        ("auth =", "secret = hunter2\n"),
    ],
)
def test_a_secret_in_the_file_is_refused_without_being_repeated(opened, sample, old, new):
    with pytest.raises(InputError) as caught:
        opened(sample.replace(old, new))
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize("user", [r"'CORP\bob'", r'"CORP\\bob"'])
def test_a_backslash_that_is_written_properly_stays(opened, sample, user):
    assert opened(sample.replace('"ann"', user)).settings.source.user == r"CORP\bob"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_an_empty_file_is_read_without_a_warning(tmp_path, caplog, encoding):
    (tmp_path / "empty").write_text("", encoding)
    assert read_text(tmp_path / "empty", "file") == ""
    assert caplog.records == []


def test_plain_http_can_be_allowed(opened, sample):
    text = sample.replace("https:", "http:").replace("auth =", "allow_http = true\nauth =")
    assert opened(text).settings.source.address.scheme == "http"


@pytest.mark.parametrize(
    ("content", "code"),
    [(b"", "project.invalid"), (b"PK\3\4\0\0", "file.not_text"), (b"#" * 4_000_001, "file.too_large")],
    ids=["empty", "binary", "huge"],
)
def test_a_file_that_is_no_project_is_bad_input(opened, content, code):
    with pytest.raises(InputError) as caught:
        opened(content)
    assert caught.value.code == code


def test_the_file_can_be_named_in_place_of_its_folder_and_paths_start_there(opened, tmp_path):
    assert opened() == Project.open(tmp_path / "bcdesk.toml")
    assert opened().path("mapping\\a.json") == tmp_path / "mapping" / "a.json"
