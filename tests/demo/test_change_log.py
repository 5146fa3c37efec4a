ID = 2000000000
KIND, FIELD, OLD, NEW, POSITION = 9, 7, 10, 11, 12
COLUMNS = [KIND, FIELD, OLD, NEW, POSITION]
DELETE = {"do": "delete", "table": 18, "key": ["10000"]}
MODIFY = {"do": "modify", "table": 18, "key": ["10000"], "fields": {"2": "Beta"}}


def entries_logged_by(bc, *steps, columns=COLUMNS, company=None):
    before = bc.count(405, company)
    bc.steps(*({**step, "company": company} for step in steps))
    return bc.rows(405, columns, company)[before:]


def test_an_insert_logs_each_field_that_has_a_value(bc):
    entries = entries_logged_by(bc, {"do": "insert", "table": 50100, "fields": {"1": "X(1)", "4": "1.50", "5": False}})
    assert entries == [[0, 1, "", "X(1)", 'Field1=0("X(1)")'], [0, 4, "", "1.5", 'Field1=0("X(1)")']]


def test_a_modify_logs_only_what_differs(bc):
    step = {"do": "modify", "table": 50100, "key": ["DEHAM"], "fields": {"2": "Hamburg", "4": "185", "5": True}}
    assert entries_logged_by(bc, step) == [[1, 5, "false", "true", "Field1=0(DEHAM)"]]


def test_a_rename_is_a_modification_under_the_new_key(bc):
    [system_id] = bc.row(18, ["10000"], [ID])
    entries = entries_logged_by(
        bc, {"do": "rename", "table": 18, "key": ["10000"], "to": ["C-1"]}, columns=[*COLUMNS, 15, 26, 6, 8]
    )
    assert entries == [[1, 1, "10000", "C-1", "Field1=0(C-1)", "C-1", system_id, "Customer", "No."]]


def test_only_three_key_fields_get_columns_and_the_closing_mark_is_lost(bc):
    step = {"do": "delete", "table": 50101, "key": ["AK", 0, "C2024-12-31", "", 10000]}
    entries = entries_logged_by(bc, step, columns=[FIELD, 15, 18, 21, POSITION])
    assert [entry[0] for entry in entries] == [1, 2, 3, 5, 10, 11]
    assert entries[0][1:4] == ["AK", "0", "2024-12-31"]
    assert entries[0][4].endswith(",Field4=0(),Field5=0(10000)")


def test_long_keys_are_cut(bc):
    key = max(bc.rows(50103, [1, 2, 3]), key=lambda key: len(key[0]))
    entry = entries_logged_by(bc, {"do": "delete", "table": 50103, "key": key}, columns=[15, 18, POSITION])[0]
    assert entry == [key[0][:50], key[1][:50], f"Field1=0({key[0]}"[:250]]


def test_each_company_has_its_own_setup(bc):
    _, deletions_only, switched_off = bc.server.companies
    assert entries_logged_by(bc, MODIFY, DELETE, company=deletions_only) == [[2, 1, "10000", "", "Field1=0(10000)"]]
    assert entries_logged_by(bc, MODIFY, DELETE, company=switched_off) == []


def test_switching_the_log_off_is_the_last_thing_it_records(bc):
    switch_off = {"do": "modify", "table": 402, "key": [""], "fields": {"2": False}}
    assert entries_logged_by(bc, switch_off, DELETE, columns=[5, OLD, NEW]) == [[402, "true", "false"]]


def test_unlogged_steps_and_truncation_leave_no_entry(bc):
    assert entries_logged_by(bc, {**DELETE, "logged": False}, {"do": "truncate", "table": 18}) == []
    assert bc.count(18) == 0


def test_truncating_the_log_restarts_its_numbers(bc):
    bc.steps(MODIFY, {"do": "truncate", "table": 405}, {**MODIFY, "fields": {"2": "Gamma"}})
    assert bc.rows(405, [1, NEW]) == [["1", "Gamma"]]


def test_a_lower_entry_number_can_appear_later(bc):
    bc.steps({"do": "begin", "transaction": "t"}, {**MODIFY, "transaction": "t"})
    [[visible]] = entries_logged_by(bc, {**MODIFY, "key": ["20000"]}, columns=[1])
    bc.steps({"do": "commit", "transaction": "t"})
    assert bc.rows(405, [1, 15])[-2:] == [[str(int(visible) - 1), "10000"], [visible, "20000"]]
