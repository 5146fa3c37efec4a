// Rows, Lookup, Counts and Sums.
codeunit 77404 "bcdesk Reader"
{
    Access = Internal;

    var
        Codec: Codeunit "bcdesk Codec";
        Parser: Codeunit "bcdesk Parser";
        Selection: Codeunit "bcdesk Selection";
        PageFields: array[500] of FieldRef;
        Deadline: DateTime;
        BytesLeft: BigInteger;
        UnsortedErr: Label 'Table %1 was not sorted by row version.', Locked = true;
        CursorErr: Label 'A key of table %1 cannot be written as a cursor.', Locked = true;
        NoDecimalErr: Label 'Field %2 of table %1 is not a stored decimal.', Locked = true;

    procedure ReadPage(var Asked: JsonObject; var Reply: JsonObject)
    var
        RecRef: RecordRef;
        Cursor: JsonToken;
        Collected: JsonArray;
        FieldIds: List of [Integer];
        SortOrder: Text;
        NextCursor: Text;
        LastVersion: BigInteger;
        MaxRows: Integer;
        Stride: Integer;
        Found: Boolean;
        Full: Boolean;
    begin
        StartBudget(Asked);
        MaxRows := Parser.IntegerOr(Asked, 'maxRows', 5000);
        if MaxRows > 20000 then
            MaxRows := 20000;
        SortOrder := Parser.TextOr(Asked, 'order', 'key');
        if (SortOrder <> 'key') and (SortOrder <> 'keyDescending') and (SortOrder <> 'version') then
            Parser.Fail('request', 'The order must be key, keyDescending or version.');
        Stride := 1;
        if SortOrder = 'keyDescending' then
            Stride := -1;

        Selection.OpenSelection(Asked, SortOrder = 'version', RecRef);
        Selection.ApplyFlowFilters(Asked, RecRef);
        Selection.ReadFieldNumbers(Parser.Need(Asked, 'fields'), RecRef.Number(), FieldIds);
        Selection.LoadOnly(RecRef, FieldIds);
        FetchFields(RecRef, FieldIds);

        if Parser.Has(Asked, 'cursor', Cursor) then begin
            if SortOrder = 'version' then
                Parser.Fail('request', 'The order "version" takes no cursor.');
            PlaceAt(Parser.ToPlainText(Cursor), RecRef);
            // Find compares key values, so the cursor's own row need not exist any more.
            if Stride = 1 then
                Found := RecRef.Find('>')
            else
                Found := RecRef.Find('<');
        end else
            case SortOrder of
                'key':
                    Found := RecRef.Find('-');
                'keyDescending':
                    Found := RecRef.Find('+');
                'version':
                    // Row versions have no index, and FindSet sorts them only once.
                    Found := RecRef.FindSet();
            end;

        while Found and not Full do begin
            CheckVersion(RecRef, SortOrder = 'version', LastVersion);
            AddRow(RecRef, FieldIds, Collected);
            Full := (Collected.Count() >= MaxRows) or BudgetSpent();
            if Full then
                NextCursor := CursorAt(RecRef);
            Found := RecRef.Next(Stride) <> 0;
        end;

        Reply.Add('rows', Collected);
        Reply.Add('more', Found);
        if Found then
            Reply.Add('cursor', NextCursor);
    end;

    procedure LookUpRows(var Asked: JsonObject; var Reply: JsonObject)
    var
        RecRef: RecordRef;
        Wanted: JsonArray;
        Collected: JsonArray;
        Entry: JsonToken;
        FieldIds: List of [Integer];
        ByIds: List of [Integer];
        Done: Integer;
        Full: Boolean;
    begin
        StartBudget(Asked);
        Selection.OpenSelection(Asked, false, RecRef);
        Selection.ApplyFlowFilters(Asked, RecRef);
        Selection.ReadFieldNumbers(Parser.Need(Asked, 'fields'), RecRef.Number(), FieldIds);
        Selection.ReadFieldNumbers(Parser.Need(Asked, 'by'), RecRef.Number(), ByIds);
        if not IdentifiesOneRow(RecRef, ByIds) then
            Parser.Fail('request', 'A lookup goes by SystemId or by the primary key.');
        Wanted := Parser.ToArray(Parser.Need(Asked, 'values'));
        Selection.LoadOnly(RecRef, FieldIds);
        FetchFields(RecRef, FieldIds);

        // Filters are used because Get and GetBySystemId would ignore the selection.
        Selection.EnterLookupGroup(RecRef);
        Done := 0;
        while (Done < Wanted.Count()) and not Full do begin
            Wanted.Get(Done, Entry);
            FilterTo(Parser.ToArray(Entry), ByIds, RecRef);
            if RecRef.FindFirst() then
                AddRow(RecRef, FieldIds, Collected);
            Done += 1;
            Full := BudgetSpent();
        end;

        Reply.Add('rows', Collected);
        Reply.Add('done', Done);
    end;

    procedure CountSelections(var Asked: JsonObject; var Reply: JsonObject)
    var
        Wanted: JsonArray;
        Collected: JsonArray;
        Entry: JsonToken;
        Late: Boolean;
    begin
        StartBudget(Asked);
        Wanted := Parser.ToArray(Parser.Need(Asked, 'selections'));
        while (Collected.Count() < Wanted.Count()) and not Late do begin
            Wanted.Get(Collected.Count(), Entry);
            Collected.Add(CountOrError(Entry));
            Late := CurrentDateTime() >= Deadline;
        end;
        Reply.Add('counts', Collected);
    end;

    procedure SumSelections(var Asked: JsonObject; var Reply: JsonObject)
    var
        Wanted: JsonArray;
        Collected: JsonArray;
        Entry: JsonToken;
        Late: Boolean;
    begin
        StartBudget(Asked);
        Wanted := Parser.ToArray(Parser.Need(Asked, 'selections'));
        while (Collected.Count() < Wanted.Count()) and not Late do begin
            Wanted.Get(Collected.Count(), Entry);
            Collected.Add(SumsOrError(Entry));
            Late := CurrentDateTime() >= Deadline;
        end;
        Reply.Add('sums', Collected);
    end;

    local procedure SumsOrError(Entry: JsonToken): JsonObject
    var
        Answer: JsonObject;
        Totals: JsonArray;
    begin
        if TrySums(Entry, Totals) then
            Answer.Add('sums', Totals)
        else
            Answer.Add('error', GetLastErrorText());
        exit(Answer);
    end;

    [TryFunction]
    local procedure TrySums(Entry: JsonToken; var Totals: JsonArray)
    var
        RecRef: RecordRef;
        FldRef: FieldRef;
        Asked: JsonObject;
        FieldIds: List of [Integer];
        FieldId: Integer;
    begin
        Asked := Parser.ToObject(Entry);
        Selection.OpenSelection(Asked, false, RecRef);
        Selection.ReadFieldNumbers(Parser.Need(Asked, 'fields'), RecRef.Number(), FieldIds);
        foreach FieldId in FieldIds do begin
            FldRef := RecRef.Field(FieldId);
            if (FldRef.Type() <> FieldType::Decimal) or (FldRef.Class() <> FieldClass::Normal) then
                Parser.Fail('no_field', StrSubstNo(NoDecimalErr, RecRef.Number(), FieldId));
            // Its result is not used, so that a failure raises an error and is never sent as a sum of 0.
            FldRef.CalcSum();
            Codec.AddValue(Totals, FldRef);
        end;
    end;

    local procedure CountOrError(Entry: JsonToken): JsonObject
    var
        Answer: JsonObject;
        Total: Integer;
    begin
        if TryCount(Entry, Total) then
            Answer.Add('count', Total)
        else
            Answer.Add('error', GetLastErrorText());
        exit(Answer);
    end;

    [TryFunction]
    local procedure TryCount(Entry: JsonToken; var Total: Integer)
    var
        RecRef: RecordRef;
        Asked: JsonObject;
    begin
        Asked := Parser.ToObject(Entry);
        Selection.OpenSelection(Asked, false, RecRef);
        Total := RecRef.Count();
    end;

    local procedure StartBudget(var Asked: JsonObject)
    begin
        Deadline := CurrentDateTime() + Parser.IntegerOr(Asked, 'maxMs', 30000);
        BytesLeft := Parser.IntegerOr(Asked, 'maxBytes', 8000000);
    end;

    local procedure BudgetSpent(): Boolean
    begin
        exit((BytesLeft <= 0) or (CurrentDateTime() >= Deadline));
    end;

    // A FieldRef follows its RecordRef from row to row, so it is fetched once for the page.
    local procedure FetchFields(var RecRef: RecordRef; FieldIds: List of [Integer])
    var
        Position: Integer;
    begin
        for Position := 1 to FieldIds.Count() do
            if Position <= ArrayLen(PageFields) then
                PageFields[Position] := RecRef.Field(FieldIds.Get(Position));
    end;

    local procedure AddRow(var RecRef: RecordRef; FieldIds: List of [Integer]; var Collected: JsonArray)
    var
        Cells: JsonArray;
        Position: Integer;
    begin
        for Position := 1 to FieldIds.Count() do
            if Position <= ArrayLen(PageFields) then
                AddCell(Cells, PageFields[Position])
            else
                AddCell(Cells, RecRef.Field(FieldIds.Get(Position)));
        Collected.Add(Cells);
    end;

    // The size is an estimate. Measuring it would mean writing each row's JSON twice.
    local procedure AddCell(var Cells: JsonArray; FldRef: FieldRef)
    begin
        if FldRef.Class() = FieldClass::FlowField then
            FldRef.CalcField();
        BytesLeft -= 4 + Codec.AddValue(Cells, FldRef);
    end;

    // A client's bookmark rests on both of these, and it would skip rows if either failed unnoticed.
    local procedure CheckVersion(var RecRef: RecordRef; MustRise: Boolean; var LastVersion: BigInteger)
    var
        RowVersion: BigInteger;
    begin
        RowVersion := Selection.RequireVersion(RecRef);
        if MustRise and (RowVersion < LastVersion) then
            Parser.Fail('refused', StrSubstNo(UnsortedErr, RecRef.Number()));
        LastVersion := RowVersion;
    end;

    local procedure CursorAt(var RecRef: RecordRef): Text
    var
        Replayed: RecordRef;
        Cells: JsonArray;
        KeyIds: List of [Integer];
        Written: Text;
        FieldId: Integer;
    begin
        Selection.ListKeyFields(RecRef, KeyIds);
        foreach FieldId in KeyIds do
            Codec.AddValue(Cells, RecRef.Field(FieldId));
        Cells.WriteTo(Written);

        // A cursor that came back as another key would skip or repeat rows.
        Replayed.Open(RecRef.Number());
        PlaceAt(Written, Replayed);
        if Replayed.RecordId() <> RecRef.RecordId() then
            Parser.Fail('refused', StrSubstNo(CursorErr, RecRef.Number()));
        exit(Written);
    end;

    local procedure PlaceAt(Cursor: Text; var RecRef: RecordRef)
    var
        FldRef: FieldRef;
        Cells: JsonArray;
        Cell: JsonToken;
        KeyIds: List of [Integer];
        Parsed: Variant;
        Position: Integer;
    begin
        Selection.ListKeyFields(RecRef, KeyIds);
        if not Cells.ReadFrom(Cursor) then
            Parser.Fail('request', 'The cursor does not come from this connector.');
        if Cells.Count() <> KeyIds.Count() then
            Parser.Fail('request', 'The cursor does not come from this table.');
        for Position := 1 to KeyIds.Count() do begin
            Cells.Get(Position - 1, Cell);
            FldRef := RecRef.Field(KeyIds.Get(Position));
            Codec.ParseValue(Cell, FldRef, Parsed);
            FldRef.Value := Parsed;
        end;
    end;

    local procedure FilterTo(Cells: JsonArray; ByIds: List of [Integer]; var RecRef: RecordRef)
    var
        FldRef: FieldRef;
        Cell: JsonToken;
        Parsed: Variant;
        Position: Integer;
    begin
        if Cells.Count() <> ByIds.Count() then
            Parser.Fail('request', 'Each item of "values" needs one value per field of "by".');
        for Position := 1 to ByIds.Count() do begin
            Cells.Get(Position - 1, Cell);
            FldRef := RecRef.Field(ByIds.Get(Position));
            Codec.ParseValue(Cell, FldRef, Parsed);
            FldRef.SetRange(Parsed);
        end;
    end;

    local procedure IdentifiesOneRow(var RecRef: RecordRef; ByIds: List of [Integer]): Boolean
    var
        KeyIds: List of [Integer];
        FieldId: Integer;
    begin
        if (ByIds.Count() = 1) and ByIds.Contains(RecRef.SystemIdNo()) then
            exit(true);
        Selection.ListKeyFields(RecRef, KeyIds);
        foreach FieldId in KeyIds do
            if not ByIds.Contains(FieldId) then
                exit(false);
        exit(ByIds.Count() = KeyIds.Count());
    end;
}
