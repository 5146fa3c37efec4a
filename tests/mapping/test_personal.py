"""The fields that are suggested for masks, judged on the standard tables' real definitions."""

import pytest

from bcdesk.demo.tables.catalog import catalog
from bcdesk.model.tables import Field, Table
from bcdesk.planning.personal import suggested_masks
from bcdesk.reporting.needs import NEEDS
from bcdesk.reporting.views.rules import is_needed_for_figures


def suggested(table):
    return {table.by_number[no].name: kind for no, kind in suggested_masks(table, table.by_number, ()).items()}


def standard(number):
    table = catalog()[number]
    fields = tuple(Field(each.no, each.name, each.type, state=each.state) for each in table.fields.values())
    return Table(number, table.name, table.key, fields)


@pytest.mark.parametrize(
    ("number", "hashed", "blanked", "copied"),
    [
        (18, "Name;Search Name;Contact;E-Mail", "Address 2;Post Code;Mobile Phone No.", "No.;Primary Contact No."),
        (21, "Customer Name;Description;User ID", "", "Customer No.;Journal Batch Name"),
        (112, "Sell-to Customer Name;Ship-to Name;Bill-to Contact", "Ship-to Address", "Bill-to Contact No."),
        (5200, "Last Name;IBAN;Bank Account No.", "Birth Date;Social Security No.", "Job Title"),
        (271, "User ID", "", "Bank Account No."),
        (405, "User ID", "Old Value;New Value", "Primary Key"),
        (15, "", "", "Name;Search Name"),
    ],
)
def test_standard_tables(number, hashed, blanked, copied):
    table = standard(number)
    found = suggested(table)

    for names, kind in ((hashed, "hash"), (blanked, "blank"), (copied, None)):
        for name in filter(None, names.split(";")):
            assert name in {each.name for each in table.fields}
            assert found.get(name) == kind, name


def test_an_endpoint_is_judged_by_its_own_spellings_and_its_key_is_never_suggested():
    names = ["email", "displayName", "addressLine1", "phoneNumber", "Sell_to_E_Mail", "ipAddress", "currencyCode"]
    fields = tuple(Field(no, name, "Text") for no, name in enumerate(names, 1))

    assert suggested(Table(-1, "customers", (1,), fields, endpoint="api/v2.0/customers")) == {
        "displayName": "hash",
        "addressLine1": "blank",
        "phoneNumber": "blank",
        "Sell_to_E_Mail": "hash",
    }


def test_no_suggestion_takes_a_field_that_the_reports_need_for_figures():
    for number in NEEDS:
        table = standard(number)
        assert not [no for no in suggested_masks(table, table.by_number, ()) if is_needed_for_figures(number, no)]
