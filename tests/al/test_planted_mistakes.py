"""Mistakes are planted in the AL, one at a time, to show that the scenarios would notice them."""

from json import JSONDecodeError

import pytest
from httpx import HTTPStatusError

from bcdesk.al_apps.apps import CONNECTOR, SERVICE_TASKS, WRITER
from bcdesk.demo.errors import StepError
from tests.al.compiler.program import compile_app
from tests.al.runtime.values import AlError, UnknownBehaviour
from tests.al.scenarios import play

# By file and scenario: a piece of the source, and what it is changed to.
IN_THE_CONNECTOR = {
    "Service.Codeunit": {
        "the_servers_cache_is_not_used": [("Database.SelectLatestVersion();", "")],
        "uncommitted_rows_are_not_read": [("Database.MinimumActiveRowVersion()", "Database.LastUsedRowVersion() + 1")],
        "the_bound_is_taken_before_the_rows": [
            ("Reply.Add('bound', Format(Bound, 0, 9));", ""),
            ("Reply.WriteTo(", "Reply.Add('bound', Format(MinimumActiveRowVersion(), 0, 9)); Reply.WriteTo("),
        ],
        "markers_show_a_restore": [("Markers.RequireAll(Parser.ToArray(Token))", "")],
    },
    "Selection.Codeunit": {
        "uncommitted_rows_are_not_read": [("RecRef.ReadIsolation := IsolationLevel::ReadCommitted;", "")],
        "version_order": [("'SORTING(Timestamp) '", "'SORTING(RowVersion) '")],
        "views_that_bc_would_cut_short": [
            ("RequireField(FieldId, TableId);\n        exit(WhereText)", ";exit(WhereText)")
        ],
        "lookups_keep_to_the_selection": [("RecRef.FilterGroup(40);", "")],
        "ranges_filters_and_a_view_all_hold": [("GroupNo += 1;", "")],
        "the_most_ranges_and_filters_on_one_field": [("GroupNo := 50;", "GroupNo := 0;")],
        "an_option_whose_names_are_other_ordinals": [("Parsed := FldRef.Value();", "")],
        "tables_that_cannot_be_copied": [("(RowVersion = 1)", "(RowVersion = 2)")],
        "permissions": [("exit(TryProbe(RecRef.Number(), false));", "exit(false);")],
        "a_security_filter_that_arrives_after_the_check": [
            ("SecurityFilter::Disallowed);", "SecurityFilter::Filtered);")
        ],
        "flow_fields_and_partial_reads": [("RecRef.AddLoadFields(FieldId);", ";")],
    },
    "Reader.Codeunit": {
        "a_cursor_whose_row_is_gone": [("RecRef.Find('>')", "RecRef.Find('=')")],
        "a_cursor_on_a_key_of_each_type": [("RecRef.Find('<')", "RecRef.Find('=<')")],
        "limits_of_a_page": [("Reply.Add('more', Found);", "Reply.Add('more', Full);")],
        "flow_fields_and_partial_reads": [("FldRef.CalcField();", ";")],
        "sums_keep_to_their_selections": [("FldRef.CalcSum();", "")],
        "flow_fields_keep_to_their_flow_filters": [("Selection.ApplyFlowFilters(Asked, RecRef);", "")],
        "rows_that_a_sync_could_not_follow": [("LastVersion := RowVersion;", "")],
        "more_fields_than_are_fetched_at_once": [("RecRef.Field(FieldIds.Get(Position)));", "PageFields[1]);")],
    },
    "Codec.Codeunit": {
        "values_of_every_type": [("exit('C' + Format(", "exit('' + Format(")],
        "contract_checks": [("exit(Format(DecimalValue, 0, 9));", "exit(Format(DecimalValue));")],
        "a_decimal_that_format_refuses": [("Abs(DecimalValue) <=", "DecimalValue <=")],
        "a_cursor_on_a_key_of_each_type": [("DateValue := ClosingDate(DateValue);", ";")],
    },
    "Catalog.Codeunit": {
        "descriptions": [("FldRef.GetEnumValueOrdinal(Position)", "Position - 1")],
        "who_answers": [('InstalledApp."Version Build"', 'InstalledApp."Version Minor"')],
    },
    "Markers.Codeunit": {"pruning": [('Marker.SetRange("Owner Id", OwnerId);', "")]},
    "Parser.Codeunit": {"wrong_requests": [("""CopyStr(JsonOf(Token), 1, 1) = '"'""", "true")]},
    "Connector.PermissionSet": {"who_answers": [('tabledata "NAV App Installed App" = R,', "")]},
}
IN_THE_SERVICE_TASKS = {
    "AgentService.Codeunit": {
        "every_change_of_a_run_holds_the_lock": [("Runs.TakeLock();", "")],
        "leases": [("LeaseSeconds * 1000", "LeaseSeconds")],
    },
    "Runs.Codeunit": {
        "a_run_goes_to_one_agent_that_can_do_it": [("exit(Rival.IsEmpty());", "exit(true);")],
        "leases": [("TaskRun.Lapses >= 3", "TaskRun.Lapses > 3")],
        "stopping_and_cancelling": [('if TaskRun."Cancel Requested" then begin', "if false then begin")],
    },
    "RunReports.Codeunit": {
        "reports_count_once_and_only_from_the_holder": [('(TaskRun."Instance Id" <> InstanceId)', "false")]
    },
    "Heartbeats.Codeunit": {"heartbeats": [("AgentTable.Delete();", ";")]},
    "QueueAutomations.Codeunit": {
        "the_job_queue": [("86400000L", "86400000")],
        "one_company_has_the_job_queue_entry": [("TaskLock.Modify();", "")],
    },
    "Agent.PermissionSet": {"heartbeats": [('"bcdesk Agent Table" = RID', '"bcdesk Agent Table" = RI')]},
}
IN_THE_WRITER = {
    "WriterService.Codeunit": {
        "a_request_that_overlaps_the_first_gets_its_reply": [("Digest, true, Reply", "Digest, false, Reply")],
        "a_failure_outside_the_rows_blames_no_row": [("not Batch.HasFailedInRow()", "false")],
    },
    "WriterBatch.Codeunit": {
        "a_failed_row_rolls_back_the_whole_batch": [("[CommitBehavior(CommitBehavior::Ignore)]", "")]
    },
    "WriterRow.Codeunit": {
        "a_blank_key_takes_the_number_series": [("RecRef.Insert(RunsOnInsert)", "RecRef.Insert(true)")],
        "a_preview_writes_nothing": [("if HasChanged and not IsPreview then", "if HasChanged then")],
    },
    "WriterDimensions.Codeunit": {
        "dimensions_are_gathered_into_a_set": [('"Dimension Set ID" := LoadedSetId', '"Dimension Set ID" := 1')]
    },
    "WriterResults.Codeunit": {"a_repeated_batch_gets_its_first_reply": [("BatchResult.CalcFields(Reply);", "")]},
    "WriterTargets.Codeunit": {"posted_data_and_system_tables_are_refused": [("110 .. 115", "110 .. 114")]},
}


@pytest.mark.parametrize(
    ("app", "file", "scenario", "changes"),
    [
        pytest.param(app, f"src/bcdesk{file}.al", scenario, changes, id=f"{file}-{scenario}")
        for app, files in (
            (CONNECTOR, IN_THE_CONNECTOR),
            (SERVICE_TASKS, IN_THE_SERVICE_TASKS),
            (WRITER, IN_THE_WRITER),
        )
        for file, scenarios in files.items()
        for scenario, changes in scenarios.items()
    ],
)
def test_a_planted_mistake_fails_its_scenario(app, file, scenario, changes):
    sources = app.sources()
    for right, wrong in changes:
        assert right in sources[file]
        sources[file] = sources[file].replace(right, wrong, 1)
    # It compiles, so only running it can show the mistake.
    program = compile_app(sources)

    noticed = (AssertionError, AlError, UnknownBehaviour, StepError, HTTPStatusError, JSONDecodeError)
    with pytest.raises((*noticed, pytest.fail.Exception)):
        play(app, scenario, program)
