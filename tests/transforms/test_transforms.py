"""A transform that is registered applies wherever BC's values are read."""

from dataclasses import dataclass
from pathlib import Path

import pytest

from bcdesk.model.tables import FieldType
from bcdesk.project import TableSettings
from bcdesk.transforms import TRANSFORMS
from tests.support.databases import on
from tests.support.site import modify

pytestmark = on("sqlite")


@dataclass(frozen=True)
class Shorten:
    length: int

    @property
    def definition(self):
        return f"shorten {self.length}"

    def apply(self, column, values):
        if column.field.type not in (FieldType.TEXT, FieldType.CODE):
            return values
        return [value[: self.length] for value in values]


@pytest.fixture
def register():
    def replace_with(transform):
        TRANSFORMS[before:] = [lambda settings, table: transform]

    before = len(TRANSFORMS)
    yield replace_with
    del TRANSFORMS[before:]


def names(site, column="Name"):
    return sorted(name for (name,) in site.sql(f'SELECT "{column}" FROM "Customer"'))


def shortened(site, length):
    return sorted(name[:length] for (name,) in site.bc.rows(18, [2]))


@pytest.mark.parametrize("endpoint", ["", "api/v2.0/customers"])
def test_load_sync_and_verify_see_the_same_values(site, register, endpoint):
    register(Shorten(3))
    site.copy(TableSettings(endpoint=endpoint, output="Customer") if endpoint else site.customers())
    column = "displayName" if endpoint else "Name"

    site.load()
    site.steps(modify(18, ["10000"], {2: "Changed"}))
    assert site.sync().row_counts.updated == 1

    assert names(site, column) == shortened(site, 3)
    assert str(site.verify()) == "equal"


def test_the_key_is_left_alone_and_trace_finds_the_row_equal(site, register, cli):
    register(Shorten(1))
    site.copy(site.customers())
    site.load()

    result = cli("trace", "Customer", "10000", "--json", "--project", site.project.folder)

    assert result.exit_code == 0, result.output
    assert '"equal"' in result.output


def test_a_changed_definition_loads_the_table_again(site, register):
    site.copy(site.customers())
    site.sync()

    for length in (3, 5):
        register(Shorten(length))
        site.sync()
        assert names(site) == shortened(site, length)


def test_a_bccl_line_writes_the_transformed_values(here, bccl, register):
    register(Shorten(3))
    here.steps(modify(18, ["10000"], {2: "Abcdefg"}))

    bccl("-t getdata -s table=18 -m customer.json -o out.csv")

    assert '"10000","Abc"' in Path("out.csv").read_text("utf-8")
