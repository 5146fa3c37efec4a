// Opens a table and narrows it to the rows and fields that a request names.
codeunit 77403 "bcdesk Selection"
{
    Access = Internal;

    var
        Codec: Codeunit "bcdesk Codec";
        Parser: Codeunit "bcdesk Parser";
        ViewCheck: Codeunit "bcdesk View Check";
        NoTableErr: Label 'Table %1 does not exist.', Locked = true;
        RemovedTableErr: Label 'Table %1 has been removed.', Locked = true;
        TemporaryErr: Label 'Table %1 is temporary or external.', Locked = true;
        ClosedErr: Label 'Table %1 is closed to extensions: %2', Locked = true;
        NoPermissionErr: Label 'You may not read table %1.', Locked = true;
        SecurityFilterErr: Label 'Your permission on table %1 has a security filter.', Locked = true;
        VirtualErr: Label 'Table %1 is virtual: its rows have no version.', Locked = true;
        NoFieldErr: Label 'Table %1 has no field %2.', Locked = true;
        RemovedFieldErr: Label 'Field %2 of table %1 is removed or disabled.', Locked = true;
        FlowFilterErr: Label 'Field %2 of table %1 is a FlowFilter.', Locked = true;
        NoFlowFilterErr: Label 'Field %2 of table %1 is not a FlowFilter.', Locked = true;

    procedure OpenTable(TableId: Integer; var RecRef: RecordRef)
    var
        TableInfo: Record "Table Metadata";
    begin
        if not TableInfo.Get(TableId) then
            Parser.Fail('no_table', StrSubstNo(NoTableErr, TableId));
        if TableInfo.ObsoleteState = TableInfo.ObsoleteState::Removed then
            Parser.Fail('refused', StrSubstNo(RemovedTableErr, TableId));
        if (TableInfo.TableType <> TableInfo.TableType::Normal) or TableInfo.LinkedObject then
            Parser.Fail('refused', StrSubstNo(TemporaryErr, TableId));
        if not TryOpen(TableId, RecRef) then
            Parser.Fail('refused', StrSubstNo(ClosedErr, TableId, GetLastErrorText()));
    end;

    procedure OpenSelection(var Asked: JsonObject; ByVersion: Boolean; var RecRef: RecordRef)
    var
        Token: JsonToken;
        WhereText: Text;
        TableId: Integer;
    begin
        TableId := Parser.ToInteger(Parser.Need(Asked, 'table'));
        OpenTable(TableId, RecRef);
        if not MayReadSome(RecRef) then
            Parser.Fail('no_permission', StrSubstNo(NoPermissionErr, TableId));
        if HasSecurityFilter(RecRef) then
            Parser.Fail('security_filter', StrSubstNo(SecurityFilterErr, TableId));
        RefuseVirtual(TableId);

        WhereText := CheckedWhere(Parser.TextOr(Asked, 'view', ''), TableId);
        if ByVersion then
            RecRef.SetView('SORTING(Timestamp) ' + WhereText)
        else begin
            RecRef.SetView(WhereText);
            // A cursor holds the primary key.
            RecRef.CurrentKeyIndex(1);
        end;
        RecRef.Ascending(true);
        if Parser.Has(Asked, 'ranges', Token) then
            ApplyRanges(Parser.ToArray(Token), RecRef);
        if Parser.Has(Asked, 'filters', Token) then
            ApplyFilters(Parser.ToArray(Token), RecRef);

        // Set last, so that nothing above can reset them.
        RecRef.SecurityFiltering(SecurityFilter::Disallowed);
        RecRef.ReadIsolation := IsolationLevel::ReadCommitted;
    end;

    // They go in group 0, where a page's user sets them. A second range on a field would replace the first.
    procedure ApplyFlowFilters(var Asked: JsonObject; var RecRef: RecordRef)
    var
        Listed: JsonArray;
        Entry: JsonToken;
        OneRange: JsonObject;
        FieldIds: List of [Integer];
        FieldId: Integer;
    begin
        if not Parser.Has(Asked, 'flowFilters', Entry) then
            exit;
        Listed := Parser.ToArray(Entry);
        RecRef.FilterGroup(0);
        foreach Entry in Listed do begin
            OneRange := Parser.ToObject(Entry);
            FieldId := Parser.ToInteger(Parser.Need(OneRange, 'field'));
            if not IsFlowFilter(FieldId, RecRef.Number()) then
                Parser.Fail('no_field', StrSubstNo(NoFlowFilterErr, RecRef.Number(), FieldId));
            if FieldIds.Contains(FieldId) then
                Parser.Fail('request', 'A FlowFilter takes one range.');
            FieldIds.Add(FieldId);
            ApplyRange(OneRange, RecRef.Field(FieldId));
        end;
    end;

    // With no filter set, ReadPermission asks about the whole table, so a security filter makes it say no.
    procedure MayReadSome(var RecRef: RecordRef): Boolean
    begin
        if RecRef.ReadPermission() then
            exit(true);
        exit(TryProbe(RecRef.Number(), false));
    end;

    // Returns the version of the current row. A virtual table gives all its rows 0 or 1, so a sync would see no change.
    procedure RequireVersion(var RecRef: RecordRef): BigInteger
    var
        FldRef: FieldRef;
        RowVersion: BigInteger;
    begin
        FldRef := RecRef.Field(0);
        RowVersion := FldRef.Value();
        if (RowVersion = 0) or ((RowVersion = 1) and IsSystemTable(RecRef.Number())) then
            Parser.Fail('refused', StrSubstNo(VirtualErr, RecRef.Number()));
        exit(RowVersion);
    end;

    // A filter replaces any other on its field in the same group. The view is in group 0, BC keeps 1 to 7 for itself,
    // each range has one of 11 to 30, each filter one of 51 to 250, and the values of a lookup go here.
    procedure EnterLookupGroup(var RecRef: RecordRef)
    begin
        RecRef.FilterGroup(40);
    end;

    procedure ReadFieldNumbers(Token: JsonToken; TableId: Integer; var FieldIds: List of [Integer])
    var
        Listed: JsonArray;
        Entry: JsonToken;
    begin
        Listed := Parser.ToArray(Token);
        foreach Entry in Listed do
            FieldIds.Add(ReadFieldNumber(Entry, TableId));
    end;

    procedure LoadOnly(var RecRef: RecordRef; FieldIds: List of [Integer])
    var
        FldRef: FieldRef;
        FieldId: Integer;
    begin
        // A FlowField's formula may use any field, and loading one late fails if the row has changed since.
        foreach FieldId in FieldIds do begin
            FldRef := RecRef.Field(FieldId);
            if FldRef.Class() = FieldClass::FlowField then
                exit;
        end;
        RecRef.SetLoadFields(RecRef.SystemIdNo());
        foreach FieldId in FieldIds do begin
            FldRef := RecRef.Field(FieldId);
            if not IsSystemField(FieldId) and (FldRef.Type() <> FieldType::Blob) then
                RecRef.AddLoadFields(FieldId);
        end;
    end;

    procedure ListKeyFields(var RecRef: RecordRef; var FieldIds: List of [Integer])
    var
        FldRef: FieldRef;
        PrimaryKey: KeyRef;
        Position: Integer;
    begin
        PrimaryKey := RecRef.KeyIndex(1);
        for Position := 1 to PrimaryKey.FieldCount() do begin
            FldRef := PrimaryKey.FieldIndex(Position);
            FieldIds.Add(FldRef.Number());
        end;
    end;

    local procedure ApplyRanges(Ranges: JsonArray; var RecRef: RecordRef)
    var
        Entry: JsonToken;
        OneRange: JsonObject;
        GroupNo: Integer;
    begin
        if Ranges.Count() > 20 then
            Parser.Fail('request', 'A selection takes up to 20 ranges.');
        GroupNo := 10;
        foreach Entry in Ranges do begin
            GroupNo += 1;
            RecRef.FilterGroup(GroupNo);
            OneRange := Parser.ToObject(Entry);
            ApplyRange(OneRange, RecRef.Field(ReadFieldNumber(Parser.Need(OneRange, 'field'), RecRef.Number())));
        end;
        RecRef.FilterGroup(0);
    end;

    local procedure ApplyRange(var OneRange: JsonObject; FldRef: FieldRef)
    var
        Low: Variant;
        High: Variant;
    begin
        Codec.ParseValue(Parser.Need(OneRange, 'from'), FldRef, Low);
        Codec.ParseValue(Parser.Need(OneRange, 'to'), FldRef, High);
        FldRef.SetRange(Low, High);
    end;

    local procedure ApplyFilters(Listed: JsonArray; var RecRef: RecordRef)
    var
        Entry: JsonToken;
        GroupNo: Integer;
    begin
        if Listed.Count() > 200 then
            Parser.Fail('request', 'A selection takes up to 200 filters.');
        GroupNo := 50;
        foreach Entry in Listed do begin
            GroupNo += 1;
            RecRef.FilterGroup(GroupNo);
            ApplyFilter(Parser.ToObject(Entry), RecRef);
        end;
        RecRef.FilterGroup(0);
    end;

    // BC puts the values in place of %1 to %10 itself, so no language or regional format reads them.
    local procedure ApplyFilter(OneFilter: JsonObject; var RecRef: RecordRef)
    var
        FldRef: FieldRef;
        Listed: JsonArray;
        Token: JsonToken;
        Parsed: Variant;
        Arg: array[10] of Variant;
        FilterText: Text;
        Position: Integer;
    begin
        FldRef := RecRef.Field(ReadFieldNumber(Parser.Need(OneFilter, 'field'), RecRef.Number()));
        FilterText := Parser.ToPlainText(Parser.Need(OneFilter, 'expression'));
        if FilterText.Trim() = '' then
            Parser.Fail('request', 'A filter with an empty expression would select every row.');
        if Parser.Has(OneFilter, 'values', Token) then
            Listed := Parser.ToArray(Token);
        if Listed.Count() > ArrayLen(Arg) then
            Parser.Fail('request', 'A filter takes up to 10 values.');
        for Position := 1 to Listed.Count() do begin
            Listed.Get(Position - 1, Token);
            Codec.ParseValue(Token, FldRef, Parsed);
            // The field turns an ordinal into its member, which cannot be taken for a member whose name is that number.
            if FldRef.Type() = FieldType::Option then begin
                FldRef.Value := Parsed;
                Parsed := FldRef.Value();
            end;
            Arg[Position] := Parsed;
        end;

        // With exactly the values that were sent, so that BC refuses a placeholder that has none.
        case Listed.Count() of
            0:
                FldRef.SetFilter(FilterText);
            1:
                FldRef.SetFilter(FilterText, Arg[1]);
            2:
                FldRef.SetFilter(FilterText, Arg[1], Arg[2]);
            3:
                FldRef.SetFilter(FilterText, Arg[1], Arg[2], Arg[3]);
            4:
                FldRef.SetFilter(FilterText, Arg[1], Arg[2], Arg[3], Arg[4]);
            5:
                FldRef.SetFilter(FilterText, Arg[1], Arg[2], Arg[3], Arg[4], Arg[5]);
            6:
                FldRef.SetFilter(FilterText, Arg[1], Arg[2], Arg[3], Arg[4], Arg[5], Arg[6]);
            7:
                FldRef.SetFilter(FilterText, Arg[1], Arg[2], Arg[3], Arg[4], Arg[5], Arg[6], Arg[7]);
            8:
                FldRef.SetFilter(FilterText, Arg[1], Arg[2], Arg[3], Arg[4], Arg[5], Arg[6], Arg[7], Arg[8]);
            9:
                FldRef.SetFilter(FilterText, Arg[1], Arg[2], Arg[3], Arg[4], Arg[5], Arg[6], Arg[7], Arg[8], Arg[9]);
            10:
                FldRef.SetFilter(FilterText, Arg[1], Arg[2], Arg[3], Arg[4], Arg[5], Arg[6], Arg[7], Arg[8], Arg[9], Arg[10]);
        end;
    end;

    // SetView passes over a field that the table does not have.
    local procedure CheckedWhere(ViewText: Text; TableId: Integer): Text
    var
        FieldIds: List of [Integer];
        WhereText: Text;
        FieldId: Integer;
    begin
        WhereText := ViewCheck.WhereOf(ViewText, FieldIds);
        foreach FieldId in FieldIds do
            RequireField(FieldId, TableId);
        exit(WhereText);
    end;

    local procedure ReadFieldNumber(Token: JsonToken; TableId: Integer): Integer
    var
        FieldId: Integer;
    begin
        FieldId := Parser.ToInteger(Token);
        RequireField(FieldId, TableId);
        exit(FieldId);
    end;

    local procedure RequireField(FieldId: Integer; TableId: Integer)
    begin
        if IsFlowFilter(FieldId, TableId) then
            Parser.Fail('no_field', StrSubstNo(FlowFilterErr, TableId, FieldId));
    end;

    // It fails for a field that cannot be used at all.
    local procedure IsFlowFilter(FieldId: Integer; TableId: Integer): Boolean
    var
        FieldInfo: Record "Field";
    begin
        if IsSystemField(FieldId) then
            exit(false);
        if not FieldInfo.Get(TableId, FieldId) then
            Parser.Fail('no_field', StrSubstNo(NoFieldErr, TableId, FieldId));
        // A removed field still counts as enabled.
        if not FieldInfo.Enabled or (FieldInfo.ObsoleteState = FieldInfo.ObsoleteState::Removed) then
            Parser.Fail('no_field', StrSubstNo(RemovedFieldErr, TableId, FieldId));
        exit(FieldInfo.Class = FieldInfo.Class::FlowFilter);
    end;

    local procedure IsSystemField(FieldId: Integer): Boolean
    begin
        exit((FieldId = 0) or ((FieldId >= 2000000000) and (FieldId <= 2000000004)));
    end;

    local procedure IsSystemTable(TableId: Integer): Boolean
    begin
        exit(TableId >= 2000000000);
    end;

    // Only a row shows that a table is virtual. It is taken from the whole table, because a selection that matches
    // nothing, or a count, would never meet one.
    local procedure RefuseVirtual(TableId: Integer)
    var
        RecRef: RecordRef;
    begin
        if not IsSystemTable(TableId) then
            exit;
        RecRef.Open(TableId);
        if RecRef.FindFirst() then
            RequireVersion(RecRef);
    end;

    // For a table of which some rows may be read. Disallowed would stop the real read as well, but with an error that
    // a client cannot tell from any other.
    local procedure HasSecurityFilter(var RecRef: RecordRef): Boolean
    begin
        if not RecRef.ReadPermission() then
            exit(true);
        if TryProbe(RecRef.Number(), true) then
            exit(false);
        // If this fails too, the cause lies elsewhere, and the caller gets BC's own error.
        Probe(RecRef.Number(), false);
        exit(true);
    end;

    // Asks for a row that cannot exist: one index seek, which waits for no writer.
    local procedure Probe(TableId: Integer; Strict: Boolean): Boolean
    var
        RecRef: RecordRef;
        FldRef: FieldRef;
        NoId: Guid;
    begin
        RecRef.Open(TableId);
        if Strict then
            RecRef.SecurityFiltering(SecurityFilter::Disallowed)
        else
            RecRef.SecurityFiltering(SecurityFilter::Filtered);
        FldRef := RecRef.Field(RecRef.SystemIdNo());
        FldRef.SetRange(NoId);
        exit(RecRef.IsEmpty());
    end;

    [TryFunction]
    local procedure TryProbe(TableId: Integer; Strict: Boolean)
    begin
        Probe(TableId, Strict);
    end;

    [TryFunction]
    local procedure TryOpen(TableId: Integer; var RecRef: RecordRef)
    begin
        RecRef.Open(TableId);
    end;
}
