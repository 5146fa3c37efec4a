// Keeps each batch's reply for thirty days, so that a repeated request gets it again and writes nothing.
codeunit 77498 "bcdesk Writer Results"
{
    Access = Internal;

    var
        Parser: Codeunit "bcdesk Writer Parser";

    // With a lock, the read waits for a request that is still writing the batch.
    procedure FindRepeated(BatchId: Guid; Digest: Text; WithLock: Boolean; var Reply: Text): Boolean
    var
        BatchResult: Record "bcdesk Batch Result";
    begin
        if not FindResult(BatchId, WithLock, BatchResult) then
            exit(false);
        if BatchResult.Digest <> Digest then
            Parser.Fail('batch_reused', 'Another batch has already been sent with this id.');
        Reply := ReplyOf(BatchResult);
        exit(true);
    end;

    procedure FindReply(BatchId: Guid; var Reply: Text): Boolean
    var
        BatchResult: Record "bcdesk Batch Result";
    begin
        if not FindResult(BatchId, true, BatchResult) then
            exit(false);
        Reply := ReplyOf(BatchResult);
        exit(true);
    end;

    procedure Claim(BatchId: Guid; Digest: Text)
    var
        BatchResult: Record "bcdesk Batch Result";
    begin
        BatchResult."Batch Id" := BatchId;
        BatchResult.Digest := CopyStr(Digest, 1, MaxStrLen(BatchResult.Digest));
        BatchResult."Written At" := CurrentDateTime();
        // If its result were not used, BC could put the insert off, and with it the lock.
        if not BatchResult.Insert() then
            Parser.Fail('busy', 'Another request has carried out this batch.');
    end;

    procedure Store(BatchId: Guid; Reply: Text)
    var
        BatchResult: Record "bcdesk Batch Result";
        ReplyStream: OutStream;
    begin
        BatchResult.Get(BatchId);
        BatchResult.Reply.CreateOutStream(ReplyStream, TextEncoding::UTF8);
        ReplyStream.WriteText(Reply);
        BatchResult.Modify();
        DeleteOld();
    end;

    local procedure FindResult(BatchId: Guid; WithLock: Boolean; var BatchResult: Record "bcdesk Batch Result"): Boolean
    begin
        if WithLock then
            BatchResult.ReadIsolation := IsolationLevel::UpdLock
        else
            BatchResult.ReadIsolation := IsolationLevel::ReadCommitted;
        exit(BatchResult.Get(BatchId));
    end;

    // A reply is JSON without line breaks, so one line is all of it.
    local procedure ReplyOf(var BatchResult: Record "bcdesk Batch Result"): Text
    var
        ReplyStream: InStream;
        Line: Text;
    begin
        BatchResult.CalcFields(Reply);
        BatchResult.Reply.CreateInStream(ReplyStream, TextEncoding::UTF8);
        ReplyStream.ReadText(Line);
        exit(Line);
    end;

    local procedure DeleteOld()
    var
        BatchResult: Record "bcdesk Batch Result";
        KeptFor: Duration;
    begin
        KeptFor := 86400000;
        KeptFor := KeptFor * 30;
        BatchResult.SetCurrentKey("Written At");
        BatchResult.SetFilter("Written At", '<%1', CurrentDateTime() - KeptFor);
        // Looking must not wait for the batches that other requests are writing.
        BatchResult.ReadIsolation := IsolationLevel::ReadUncommitted;
        if not BatchResult.IsEmpty() then
            BatchResult.DeleteAll();
    end;
}
