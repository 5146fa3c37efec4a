"""A reload writes only what differs, and keeps what a DBA has added."""

from bcdesk.model.destination import RowCounts
from tests.support.databases import on
from tests.support.site import delete, insert, modify, rename


def test_row_counts_are_true(site):
    site.copy(site.customers())
    assert site.load().row_counts == RowCounts(inserted=40)
    assert site.load().row_counts == RowCounts(unchanged=40)
    site.steps(insert(18, {1: "A"}), insert(18, {1: "B"}), insert(18, {1: "C"}))
    site.load()
    site.steps(insert(18, {1: "D"}), modify(18, ["A"], {2: "New"}), modify(18, ["B"], {2: "New"}), delete(18, ["C"]))

    assert site.load().row_counts == RowCounts(inserted=1, updated=2, unchanged=40, deleted=1)
    assert site.differences() == []


def test_rows_that_are_the_same_are_not_written(site):
    site.copy(site.customers())
    site.load()
    site.sql('CREATE TABLE "Written" ("Times" int)')
    for statement in site.database.pick(
        sqlite=['CREATE TRIGGER noted AFTER UPDATE ON "Customer" BEGIN INSERT INTO "Written" VALUES (1); END'],
        postgres=[
            "CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS "
            '$$BEGIN INSERT INTO "Written" VALUES (1); RETURN NEW; END$$',
            'CREATE TRIGGER noted AFTER UPDATE ON "Customer" FOR EACH ROW EXECUTE FUNCTION note()',
        ],
        sqlserver=[
            'CREATE TRIGGER noted ON "Customer" AFTER UPDATE AS BEGIN INSERT INTO "Written" SELECT 1 FROM inserted; '
            'DELETE FROM "Written" WHERE "Times" = 0 END'
        ],
    ):
        site.sql(statement)
    site.steps(modify(18, ["10000"], {2: "Changed"}))

    assert site.load().row_counts == RowCounts(updated=1, unchanged=39)
    assert site.value('SELECT COUNT(*) FROM "Written"') == 1


def test_two_rows_can_swap_keys(site):
    site.copy(site.customers())
    site.steps(insert(18, {1: "A", 2: "First"}), insert(18, {1: "B", 2: "Second"}))
    site.load()
    site.steps(rename(18, ["A"], ["T"]), rename(18, ["B"], ["A"]), rename(18, ["T"], ["B"]))

    site.load()

    assert site.differences() == []


def test_a_company_is_reloaded_without_touching_the_others(site):
    site.change("source", companies=tuple(site.bc.companies[:2]))
    site.copy(site.customers())
    site.steps(*(insert(18, {1: "X"}, company=name) for name in site.bc.companies[:2]))
    site.load()
    site.steps(*(delete(18, ["X"], company=name) for name in site.bc.companies[:2]))

    site.load(companies=(site.bc.companies[1],))

    assert site.sql("""SELECT "_company" FROM "Customer" WHERE "No" = 'X'""") == [(site.bc.companies[0],)]


def test_a_dbas_index_view_and_column_survive(site):
    site.copy(site.customers())
    site.load()
    site.sql('ALTER TABLE "Customer" ADD "Note" varchar(20)')
    site.sql('CREATE INDEX by_city ON "Customer" ("City")')
    site.sql('CREATE VIEW "Cities" AS SELECT DISTINCT "City" FROM "Customer"')
    site.sql("""UPDATE "Customer" SET "Note" = 'key account' WHERE "No" = '10000'""")
    site.steps(modify(18, ["10000"], {7: "Aarhus"}), insert(18, {1: "X"}))
    site.copy(site.customers([1, 2, 7, 20, 39, 9]))

    site.load()

    assert site.differences() == []
    assert site.value("""SELECT "Note" FROM "Customer" WHERE "No" = '10000'""") == "key account"
    assert ("Aarhus",) in site.sql('SELECT * FROM "Cities"')
    site.sql("DROP INDEX by_city" + site.database.pick(sqlserver=' ON "Customer"', other=""))


@on("postgres")
def test_grants_on_the_table_and_its_view_survive(site):
    site.copy(site.customers())
    site.load()
    site.sql('GRANT SELECT ON "Customer", "Customer_view" TO pg_monitor')
    site.copy(site.customers([1, 2, 7, 20, 39, 9], names={7: "Town"}))

    site.load()

    for name in ('"Customer"', '"Customer_view"'):
        assert site.value("SELECT has_table_privilege('pg_monitor', ?, 'SELECT')", name)


def test_no_staging_table_is_left_behind(site):
    site.change("source", companies=tuple(site.bc.companies[:2]))
    site.copy(site.customers())

    site.load()

    assert not [name for name in site.database.tables() if "stage" in name]


def test_a_table_that_someone_dropped_is_made_again(site):
    site.copy(site.customers())
    site.load()
    site.sql('DROP VIEW "Customer_view"')
    site.sql('DROP TABLE "Customer"')

    assert site.load().row_counts == RowCounts(inserted=40)
    assert site.value('SELECT COUNT(*) FROM "Customer_view"') == 40


def test_a_dbas_column_follows_its_record_and_not_its_key(site):
    site.copy(site.customers())
    site.steps(insert(18, {1: "RENAMED"}), insert(18, {1: "REPLACED"}))
    site.load()
    site.sql('ALTER TABLE "Customer" ADD "Note" varchar(20)')
    site.sql("""UPDATE "Customer" SET "Note" = 'mine'""")
    site.steps(rename(18, ["RENAMED"], ["RE-NAMED"]), delete(18, ["REPLACED"]), insert(18, {1: "REPLACED"}))

    assert site.load().row_counts == RowCounts(inserted=1, updated=1, unchanged=40, deleted=1)

    notes = dict(site.sql("""SELECT "No", "Note" FROM "Customer" WHERE "No" LIKE 'RE%'"""))
    assert notes == {"RE-NAMED": "mine", "REPLACED": None}


def test_a_view_that_someone_dropped_is_made_again(site):
    site.copy(site.customers())
    site.load()
    site.sql('DROP VIEW "Customer_view"')

    site.sync()

    assert site.value('SELECT COUNT(*) FROM "Customer_view"') == 40
