// Info, Tables and Fields.
codeunit 77405 "bcdesk Catalog"
{
    Access = Internal;

    var
        Codec: Codeunit "bcdesk Codec";
        Parser: Codeunit "bcdesk Parser";
        Selection: Codeunit "bcdesk Selection";

    procedure DescribeServer(Protocol: Integer; var Reply: JsonObject)
    var
        EnvironmentInformation: Codeunit "Environment Information";
        BaseApp: ModuleInfo;
        Protocols: JsonArray;
        BaseAppId: Guid;
        EnvironmentName: Text;
    begin
        Evaluate(BaseAppId, '{437dbf0e-84ff-417a-965d-ed2bb9650972}');
        if EnvironmentInformation.IsSaaSInfrastructure() then
            EnvironmentName := EnvironmentInformation.GetEnvironmentName();
        Protocols.Add(Protocol);

        Reply.Add('protocols', Protocols);
        // On premises a partner may have replaced Microsoft's base application with one under another id.
        if NavApp.GetModuleInfo(BaseAppId, BaseApp) then
            Reply.Add('application', Format(BaseApp.AppVersion()))
        else
            Reply.Add('application', '');
        Reply.Add('apps', DigestOfApps());
        Reply.Add('environment', EnvironmentName);
        Reply.Add('company', CompanyName());
        Reply.Add('user', UserId());
        Reply.Add('lastVersion', Format(Database.LastUsedRowVersion(), 0, 9));
    end;

    procedure ListTables(var Reply: JsonObject)
    var
        TableInfo: Record "Table Metadata";
        Collected: JsonArray;
    begin
        TableInfo.SetRange(TableType, TableInfo.TableType::Normal);
        if TableInfo.FindSet() then
            repeat
                if TableInfo.ObsoleteState <> TableInfo.ObsoleteState::Removed then
                    Collected.Add(TableHeading(TableInfo));
            until TableInfo.Next() = 0;
        Reply.Add('tables', Collected);
    end;

    procedure DescribeTables(var Asked: JsonObject; var Reply: JsonObject)
    var
        Wanted: JsonArray;
        Collected: JsonArray;
        Entry: JsonToken;
    begin
        Wanted := Parser.ToArray(Parser.Need(Asked, 'tables'));
        foreach Entry in Wanted do
            Collected.Add(TableOrError(Parser.ToInteger(Entry)));
        Reply.Add('tables', Collected);
    end;

    // A sum, so that the order of the apps does not matter.
    local procedure DigestOfApps(): Text
    var
        InstalledApp: Record "NAV App Installed App";
        Total: BigInteger;
        AppTxt: Label '%1 %2.%3.%4.%5', Locked = true;
    begin
        Total := 0;
        if InstalledApp.FindSet() then
            repeat
                Total += HashOf(StrSubstNo(AppTxt, Codec.GuidText(InstalledApp."App ID"),
                    Format(InstalledApp."Version Major", 0, 9), Format(InstalledApp."Version Minor", 0, 9),
                    Format(InstalledApp."Version Build", 0, 9), Format(InstalledApp."Version Revision", 0, 9)));
            until InstalledApp.Next() = 0;
        exit(Format(Total, 0, 9));
    end;

    // Squared at the end, or the changes of two apps could cancel each other in the sum.
    local procedure HashOf(Written: Text): BigInteger
    var
        Hashed: BigInteger;
        CharCode: Integer;
        Position: Integer;
    begin
        Hashed := 0;
        for Position := 1 to StrLen(Written) do begin
            CharCode := Written[Position];
            Hashed := (Hashed * 131 + CharCode) mod 2147483647;
        end;
        exit((Hashed * Hashed) mod 2147483647);
    end;

    local procedure TableOrError(TableId: Integer): JsonObject
    var
        Answer: JsonObject;
        Failure: JsonObject;
    begin
        if TryDescribeTable(TableId, Answer) then
            exit(Answer);
        Failure.Add('id', TableId);
        Failure.Add('error', GetLastErrorText());
        exit(Failure);
    end;

    [TryFunction]
    local procedure TryDescribeTable(TableId: Integer; var Answer: JsonObject)
    var
        TableInfo: Record "Table Metadata";
        FieldInfo: Record "Field";
        RecRef: RecordRef;
        KeyIds: List of [Integer];
        KeyList: JsonArray;
        FieldList: JsonArray;
        FieldId: Integer;
    begin
        Selection.OpenTable(TableId, RecRef);
        Selection.ListKeyFields(RecRef, KeyIds);
        foreach FieldId in KeyIds do
            KeyList.Add(FieldId);
        FieldInfo.SetRange(TableNo, TableId);
        FieldInfo.SetRange("No.", 1, 1999999999);
        if FieldInfo.FindSet() then
            repeat
                FieldList.Add(DescribeField(FieldInfo, RecRef));
            until FieldInfo.Next() = 0;

        TableInfo.Get(TableId);
        Answer := TableHeading(TableInfo);
        Answer.Add('readable', Selection.MayReadSome(RecRef));
        Answer.Add('key', KeyList);
        Answer.Add('versionKey', HasVersionKey(RecRef));
        Answer.Add('fields', FieldList);
    end;

    // A key that begins with the row version lets SQL Server find the changed rows without reading the others.
    local procedure HasVersionKey(var RecRef: RecordRef): Boolean
    var
        FldRef: FieldRef;
        TableKey: KeyRef;
        Position: Integer;
    begin
        for Position := 1 to RecRef.KeyCount() do begin
            TableKey := RecRef.KeyIndex(Position);
            if TableKey.Active() then begin
                FldRef := TableKey.FieldIndex(1);
                if FldRef.Number() = 0 then
                    exit(true);
            end;
        end;
        exit(false);
    end;

    local procedure TableHeading(var TableInfo: Record "Table Metadata"): JsonObject
    var
        Answer: JsonObject;
    begin
        Answer.Add('id', TableInfo.ID);
        Answer.Add('name', TableInfo.Name);
        Answer.Add('caption', TableInfo.Caption);
        Answer.Add('perCompany', TableInfo.DataPerCompany);
        exit(Answer);
    end;

    local procedure DescribeField(var FieldInfo: Record "Field"; var RecRef: RecordRef): JsonObject
    var
        Answer: JsonObject;
        Related: JsonArray;
        TextLength: Integer;
    begin
        if (FieldInfo.Type = FieldInfo.Type::Text) or (FieldInfo.Type = FieldInfo.Type::Code) then
            TextLength := FieldInfo.Len;
        Answer.Add('no', FieldInfo."No.");
        Answer.Add('name', FieldInfo.FieldName);
        Answer.Add('caption', FieldInfo."Field Caption");
        Answer.Add('type', NameOfType(FieldInfo));
        Answer.Add('length', TextLength);
        Answer.Add('class', NameOfClass(FieldInfo));
        Answer.Add('state', NameOfState(FieldInfo));
        Answer.Add('enabled', FieldInfo.Enabled);
        if FieldInfo.RelationTableNo <> 0 then begin
            Related.Add(FieldInfo.RelationTableNo);
            Related.Add(FieldInfo.RelationFieldNo);
            Answer.Add('relation', Related);
        end;
        if FieldInfo.Enabled and (FieldInfo.ObsoleteState <> FieldInfo.ObsoleteState::Removed) then
            if FieldInfo.Type = FieldInfo.Type::Option then
                Answer.Add('members', MembersOf(RecRef.Field(FieldInfo."No.")));
        exit(Answer);
    end;

    // An enum's ordinals have gaps, so a member's position says nothing about its value.
    local procedure MembersOf(FldRef: FieldRef): JsonArray
    var
        Collected: JsonArray;
        Position: Integer;
    begin
        for Position := 1 to FldRef.EnumValueCount() do
            Collected.Add(MemberPair(FldRef.GetEnumValueOrdinal(Position), FldRef.GetEnumValueName(Position)));
        exit(Collected);
    end;

    local procedure MemberPair(Ordinal: Integer; MemberName: Text): JsonArray
    var
        Pair: JsonArray;
    begin
        Pair.Add(Ordinal);
        Pair.Add(MemberName);
        exit(Pair);
    end;

    // These names are spelled out, because Format gives an option's caption in the caller's language.
    local procedure NameOfType(var FieldInfo: Record "Field"): Text
    begin
        case FieldInfo.Type of
            FieldInfo.Type::Text:
                exit('Text');
            FieldInfo.Type::Code:
                exit('Code');
            FieldInfo.Type::Integer:
                exit('Integer');
            FieldInfo.Type::Option:
                exit('Option');
            FieldInfo.Type::Boolean:
                exit('Boolean');
            FieldInfo.Type::BigInteger:
                exit('BigInteger');
            FieldInfo.Type::Decimal:
                exit('Decimal');
            FieldInfo.Type::Date:
                exit('Date');
            FieldInfo.Type::Time:
                exit('Time');
            FieldInfo.Type::DateTime:
                exit('DateTime');
            FieldInfo.Type::Duration:
                exit('Duration');
            FieldInfo.Type::GUID:
                exit('Guid');
            FieldInfo.Type::Media:
                exit('Media');
            FieldInfo.Type::MediaSet:
                exit('MediaSet');
            FieldInfo.Type::DateFormula:
                exit('DateFormula');
            FieldInfo.Type::RecordID:
                exit('RecordId');
            FieldInfo.Type::TableFilter:
                exit('TableFilter');
            FieldInfo.Type::BLOB:
                exit('Blob');
        end;
        exit(Format(FieldInfo.Type));
    end;

    local procedure NameOfClass(var FieldInfo: Record "Field"): Text
    begin
        case FieldInfo.Class of
            FieldInfo.Class::FlowField:
                exit('FlowField');
            FieldInfo.Class::FlowFilter:
                exit('FlowFilter');
        end;
        exit('Normal');
    end;

    local procedure NameOfState(var FieldInfo: Record "Field"): Text
    begin
        case FieldInfo.ObsoleteState of
            FieldInfo.ObsoleteState::Pending:
                exit('Pending');
            FieldInfo.ObsoleteState::Removed:
                exit('Removed');
        end;
        exit('No');
    end;
}
