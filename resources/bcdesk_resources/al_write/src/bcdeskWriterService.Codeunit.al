// The web service. Every public procedure here is an operation of the writer's protocol.
codeunit 77490 "bcdesk Writer Service"
{
    var
        Parser: Codeunit "bcdesk Writer Parser";
        Results: Codeunit "bcdesk Writer Results";
        ProtocolErr: Label 'This app speaks protocol %1 only.', Locked = true;

    procedure Write(request: Text): Text
    var
        Batch: Codeunit "bcdesk Writer Batch";
        Asked: JsonObject;
        BatchId: Guid;
        Digest: Text;
        Cause: Text;
        Reply: Text;
    begin
        ReadRequest(request, Asked);
        BatchId := Parser.ToGuid(Parser.Need(Asked, 'batch'));
        Digest := Parser.ToShortText(Parser.Need(Asked, 'digest'), 64);
        // This takes no lock, because a codeunit's error can be caught only before a write transaction has begun.
        if Results.FindRepeated(BatchId, Digest, false, Reply) then
            exit(Reply);

        Batch.PrepareWrite(Asked, BatchId, Digest);
        if Batch.Run() then
            exit(Batch.WrittenReply());

        // Everything is rolled back. An overlapping request for the same batch may be the cause, and then it decides.
        Cause := GetLastErrorText();
        if Results.FindRepeated(BatchId, Digest, true, Reply) then
            exit(Reply);
        if not Batch.HasFailedInRow() then
            Parser.Fail('busy', Cause);
        // A failure is stored too, or a delayed copy of the request could write what was reported as not written.
        Reply := Batch.FailureReply(Cause);
        Results.Claim(BatchId, Digest);
        Results.Store(BatchId, Reply);
        exit(Reply);
    end;

    procedure Preview(request: Text): Text
    var
        Batch: Codeunit "bcdesk Writer Batch";
        Asked: JsonObject;
    begin
        ReadRequest(request, Asked);
        exit(Batch.PreviewReply(Asked));
    end;

    procedure Result(request: Text): Text
    var
        Asked: JsonObject;
        Reply: Text;
    begin
        ReadRequest(request, Asked);
        if Results.FindReply(Parser.ToGuid(Parser.Need(Asked, 'batch')), Reply) then
            exit('{"result":' + Reply + '}');
        exit('{}');
    end;

    local procedure ReadRequest(RequestText: Text; var Asked: JsonObject)
    begin
        Database.SelectLatestVersion();
        if not Asked.ReadFrom(RequestText) then
            Parser.Fail('request', 'The request is not a JSON object.');
        if Parser.ToInteger(Parser.Need(Asked, 'protocol')) <> SpokenProtocol() then
            Parser.Fail('protocol', StrSubstNo(ProtocolErr, SpokenProtocol()));
    end;

    local procedure SpokenProtocol(): Integer
    begin
        exit(1);
    end;
}
