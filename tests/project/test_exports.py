import pytest

from bcdesk.model.errors import InputError
from bcdesk.project import ExportSettings, document, timetable

START = """
[source]
url = "https://bc.example/BC"
auth = "basic"
user = "me"
ca_file = "issuer.xml"
[destination]
connect = "sqlite:///data/replica.csv"
"""
CUSTOMERS = '\n# For the bank\n[[exports]]\nname = "Customers"\ntable = 18\nto = "out/customers.csv"  # They fetch it\n'


def parse(text):
    return document.parse(START + text, "bcdesk.toml")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ('to = "a.txt"', "in which format"),
        ('to = "out/"', "names a folder"),
        ('to = "https://host/a.csv"', "does not start with ftp://"),
        ('to = "sftp://me:hunter2@host/a.csv"', "holds a password"),
        ('to = "sftp://{company}@host/a.csv"', "Move it to the path"),
        ('to = "out/{compnay}.csv"', "only {company}"),
        ('to = "out\\totals.csv"', "single quotes"),
        ('to = "a.json"\nseparator = ";"', "only the format csv"),
        ('to = "a.csv"\nseparator = ";;"', "one character"),
        ('to = "a.csv"\nendpoint = "api/v2.0/items"', "both table and endpoint"),
        ("to = '.\\OUT\\Customers.csv'", "would both write"),
        ('to = "out/../bcdesk.toml"\nformat = "csv"', "the project itself uses"),
        ('to = "logs/runs.json"', "the project itself uses"),
        ('to = "issuer.xml"', "the project itself uses"),
        ('to = "data/replica.csv"', "the project itself uses"),
        ('to = "m.json"\nmapping = "m.json"', "the project itself uses"),
        ('to = "a.csv"\n[[exports]]\nname = "CUSTOMERS"\ntable = 3\nto = "b.csv"', "two that are called"),
    ],
)
def test_a_mistake_is_refused(keys, message):
    with pytest.raises(InputError) as caught:
        parse(f'{CUSTOMERS}[[exports]]\nname = "Other"\ntable = 27\n{keys}\n')
    assert message in str(caught.value)
    assert "hunter2" not in str(caught.value)


def test_saving_keeps_comments_and_adds_nothing_to_a_project_without_exports():
    assert "export" not in document.render(parse(""), START)
    settings = parse(CUSTOMERS + 'separator = "\\t"\n')
    renamed = settings.model_copy(update={"exports": (settings.exports[0].model_copy(update={"name": "Bank"}),)})
    text = document.render(renamed, START + CUSTOMERS)
    assert '# For the bank\n[[exports]]\nname = "Bank"' in text
    assert "# They fetch it" in text
    assert document.parse(text, "").exports[0].separator_character == "\t"


@pytest.mark.parametrize(
    ("to", "company", "target"),
    [
        ("out/{Company}.csv", "Bakery A/S.", "out/Bakery A_S.csv"),
        ("out/{company}/a.csv", "..", "out/_/a.csv"),
        ("{company}.csv", "CON", "CON_.csv"),
        ("sftp://me@host/{company}.csv", "100%20 Ø", "sftp://me@host/100%2520%20%C3%98.csv"),
    ],
)
def test_a_company_becomes_one_part_of_a_path(to, company, target):
    assert ExportSettings(name="A", table=18, to=to).target_for(company) == target


def test_only_exports_get_a_daily_schedule_in_place_of_those_for_tables():
    settings = parse(CUSTOMERS + '[[schedules]]\nname = "Sync"\nevery = "5m"\n')
    assert [each.command for each in settings.timetable] == ["export"]
    assert not [*timetable.mistakes(settings), *timetable.gaps(settings)]
    checked = timetable.with_schedule(settings, "Status", {"command": "status", "every": "1h"})
    assert [each.name for each in checked.timetable] == ["Export", "Status"]
    hourly = timetable.with_schedule(settings, "Hourly", {"command": "export", "every": "1h", "exports": ["Vendors"]})
    assert [each.what for each in hourly.timetable] == ["Export Vendors"]
    assert 'the export "Vendors"' in next(timetable.mistakes(hourly)).what
    assert next(timetable.gaps(hourly)).what == "No schedule writes these exports: Customers."
