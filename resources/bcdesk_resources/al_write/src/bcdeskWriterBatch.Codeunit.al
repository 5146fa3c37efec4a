// Goes through a batch's rows, and makes the reply. Running it writes the batch in one transaction.
codeunit 77494 "bcdesk Writer Batch"
{
    Access = Internal;

    trigger OnRun()
    begin
        WriteRows();
    end;

    var
        Parser: Codeunit "bcdesk Writer Parser";
        Results: Codeunit "bcdesk Writer Results";
        RowWriter: Codeunit "bcdesk Writer Row";
        BatchRows: JsonArray;
        CurrentBatchId: Guid;
        CurrentDigest: Text;
        ReplyText: Text;
        RowIndex: Integer;
        IsInRow: Boolean;

    procedure PrepareWrite(var Asked: JsonObject; BatchId: Guid; Digest: Text)
    begin
        CurrentBatchId := BatchId;
        CurrentDigest := Digest;
        Prepare(Asked, false);
    end;

    procedure WrittenReply(): Text
    begin
        exit(ReplyText);
    end;

    procedure HasFailedInRow(): Boolean
    begin
        exit(IsInRow);
    end;

    procedure FailureReply(Cause: Text): Text
    var
        Reply: JsonObject;
        Failures: JsonArray;
    begin
        Failures.Add(Failure(Cause));
        Reply.Add('failures', Failures);
        Reply.WriteTo(ReplyText);
        exit(ReplyText);
    end;

    procedure PreviewReply(var Asked: JsonObject): Text
    var
        Reply: JsonObject;
        Outcomes: JsonArray;
        Failures: JsonArray;
        Cells: JsonToken;
    begin
        Prepare(Asked, true);
        RowIndex := 0;
        foreach Cells in BatchRows do begin
            if not TryPreviewRow(Cells.AsArray(), Outcomes) then begin
                Failures.Add(Failure(GetLastErrorText()));
                Outcomes.Add(FailedOutcome());
            end;
            RowIndex += 1;
        end;
        Reply.Add('rows', Outcomes);
        Reply.Add('failures', Failures);
        Reply.WriteTo(ReplyText);
        exit(ReplyText);
    end;

    local procedure Prepare(var Asked: JsonObject; IsPreview: Boolean)
    var
        Cells: JsonToken;
    begin
        BatchRows := Parser.ToArray(Parser.Need(Asked, 'rows'));
        if BatchRows.Count() > 1000 then
            Parser.Fail('request', 'A batch has at most 1000 rows.');
        RowWriter.Prepare(Asked, IsPreview);
        foreach Cells in BatchRows do
            Parser.Expect(Parser.ToArray(Cells).Count() = RowWriter.ColumnCount(), Cells, 'one cell for each column');
    end;

    // A Commit in a table's trigger would keep rows without their result, and a retry would then write them again.
    [CommitBehavior(CommitBehavior::Ignore)]
    local procedure WriteRows()
    var
        Reply: JsonObject;
        Outcomes: JsonArray;
        Cells: JsonToken;
    begin
        // This comes first, so that an overlapping request for the same batch waits here, and then fails.
        Results.Claim(CurrentBatchId, CurrentDigest);
        RowIndex := 0;
        IsInRow := true;
        foreach Cells in BatchRows do begin
            Outcomes.Add(RowWriter.Apply(Cells.AsArray()));
            RowIndex += 1;
        end;
        IsInRow := false;
        Reply.Add('rows', Outcomes);
        Reply.WriteTo(ReplyText);
        Results.Store(CurrentBatchId, ReplyText);
    end;

    [TryFunction]
    local procedure TryPreviewRow(Cells: JsonArray; var Outcomes: JsonArray)
    begin
        Outcomes.Add(RowWriter.Apply(Cells));
    end;

    local procedure Failure(Cause: Text): JsonObject
    var
        Answer: JsonObject;
    begin
        Answer.Add('row', RowIndex);
        if RowWriter.CurrentColumn() > 0 then
            Answer.Add('column', RowWriter.CurrentColumn() - 1);
        Answer.Add('message', Cause);
        exit(Answer);
    end;

    local procedure FailedOutcome(): JsonObject
    var
        Answer: JsonObject;
    begin
        Answer.Add('outcome', 'failed');
        exit(Answer);
    end;
}
