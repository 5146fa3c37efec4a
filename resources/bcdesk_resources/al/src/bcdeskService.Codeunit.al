// The web service. Every public procedure here is an operation of bcdesk's protocol.
codeunit 77400 "bcdesk Service"
{
    var
        Catalog: Codeunit "bcdesk Catalog";
        Markers: Codeunit "bcdesk Markers";
        Parser: Codeunit "bcdesk Parser";
        Reader: Codeunit "bcdesk Reader";
        ProtocolErr: Label 'This connector speaks protocol %1 only.', Locked = true;

    procedure Info(request: Text): Text
    var
        Asked: JsonObject;
        Reply: JsonObject;
    begin
        StartReply(request, false, Asked, Reply);
        Catalog.DescribeServer(SpokenProtocol(), Reply);
        exit(FinishReply(Asked, Reply));
    end;

    procedure Tables(request: Text): Text
    var
        Asked: JsonObject;
        Reply: JsonObject;
    begin
        StartReply(request, true, Asked, Reply);
        Catalog.ListTables(Reply);
        exit(FinishReply(Asked, Reply));
    end;

    procedure Fields(request: Text): Text
    var
        Asked: JsonObject;
        Reply: JsonObject;
    begin
        StartReply(request, true, Asked, Reply);
        Catalog.DescribeTables(Asked, Reply);
        exit(FinishReply(Asked, Reply));
    end;

    procedure Rows(request: Text): Text
    var
        Asked: JsonObject;
        Reply: JsonObject;
    begin
        StartReply(request, true, Asked, Reply);
        Reader.ReadPage(Asked, Reply);
        exit(FinishReply(Asked, Reply));
    end;

    procedure Lookup(request: Text): Text
    var
        Asked: JsonObject;
        Reply: JsonObject;
    begin
        StartReply(request, true, Asked, Reply);
        Reader.LookUpRows(Asked, Reply);
        exit(FinishReply(Asked, Reply));
    end;

    procedure Counts(request: Text): Text
    var
        Asked: JsonObject;
        Reply: JsonObject;
    begin
        StartReply(request, true, Asked, Reply);
        Reader.CountSelections(Asked, Reply);
        exit(FinishReply(Asked, Reply));
    end;

    procedure Sums(request: Text): Text
    var
        Asked: JsonObject;
        Reply: JsonObject;
    begin
        StartReply(request, true, Asked, Reply);
        Reader.SumSelections(Asked, Reply);
        exit(FinishReply(Asked, Reply));
    end;

    procedure Prune(request: Text): Text
    var
        Asked: JsonObject;
        Reply: JsonObject;
    begin
        StartReply(request, true, Asked, Reply);
        Markers.PruneOld(Asked, Reply);
        exit(FinishReply(Asked, Reply));
    end;

    local procedure StartReply(RequestText: Text; CheckProtocol: Boolean; var Asked: JsonObject; var Reply: JsonObject)
    var
        ThisApp: ModuleInfo;
        Token: JsonToken;
        Bound: BigInteger;
    begin
        // In this order, no read can be answered from a cache entry that is older than the bound.
        Bound := Database.MinimumActiveRowVersion();
        Database.SelectLatestVersion();
        Reply.Add('bound', Format(Bound, 0, 9));
        Reply.Add('now', Format(CurrentDateTime(), 0, 9));
        // An older connector passes over members that it does not know, so a client must see which one answered.
        NavApp.GetCurrentModuleInfo(ThisApp);
        Reply.Add('connector', Format(ThisApp.AppVersion()));

        if not Asked.ReadFrom(RequestText) then
            Parser.Fail('request', 'The request is not a JSON object.');
        if CheckProtocol then
            if Parser.ToInteger(Parser.Need(Asked, 'protocol')) <> SpokenProtocol() then
                Parser.Fail('protocol', StrSubstNo(ProtocolErr, SpokenProtocol()));
        if Parser.Has(Asked, 'markers', Token) then
            Markers.RequireAll(Parser.ToArray(Token));
    end;

    local procedure FinishReply(var Asked: JsonObject; var Reply: JsonObject): Text
    var
        Token: JsonToken;
        ReplyText: Text;
    begin
        // Written last, so that a restore to any moment before the reading removes the marker.
        if Parser.Has(Asked, 'owner', Token) then
            Reply.Add('marker', Markers.NewMarker(Parser.ToGuid(Token)));
        Reply.WriteTo(ReplyText);
        exit(ReplyText);
    end;

    local procedure SpokenProtocol(): Integer
    begin
        exit(1);
    end;
}
