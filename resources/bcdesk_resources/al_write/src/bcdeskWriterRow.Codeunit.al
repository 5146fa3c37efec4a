// Puts or deletes one row at a time. It has no permissions of its own, so BC holds it to those of the caller.
codeunit 77495 "bcdesk Writer Row"
{
    Access = Internal;

    var
        Columns: Codeunit "bcdesk Writer Columns";
        Dimensions: Codeunit "bcdesk Writer Dimensions";
        Parser: Codeunit "bcdesk Writer Parser";
        Targets: Codeunit "bcdesk Writer Targets";
        Values: Codeunit "bcdesk Writer Values";
        BlankRecord: RecordRef;
        BlankKeys: List of [Text];
        TableId: Integer;
        // Columns count from 1 here, and 0 means the record as a whole.
        ColumnAtWork: Integer;
        IsDeletion: Boolean;
        IsPreview: Boolean;
        RunsOnInsert: Boolean;
        RunsOnModify: Boolean;
        RunsOnDelete: Boolean;
        KeyTakenErr: Label '%1 already has a record with the key that this row was given.', Locked = true;
        NoNumberErr: Label '%1 is blank and got no number, so this row would overwrite an earlier one.', Locked = true;

    procedure Prepare(var Asked: JsonObject; OnlyCompares: Boolean)
    var
        Token: JsonToken;
    begin
        IsPreview := OnlyCompares;
        Token := Parser.Need(Asked, 'action');
        IsDeletion := Parser.JsonOf(Token) = '"delete"';
        Parser.Expect(IsDeletion or (Parser.JsonOf(Token) = '"put"'), Token, 'put or delete');
        RunsOnInsert := Parser.IsSet(Asked, 'validateOnInsert');
        RunsOnModify := Parser.IsSet(Asked, 'validateOnModify');
        RunsOnDelete := Parser.IsSet(Asked, 'validateOnDelete');
        TableId := Parser.ToInteger(Parser.Need(Asked, 'table'));
        Targets.OpenTable(TableId, BlankRecord);
        Columns.ReadAll(Parser.ToArray(Parser.Need(Asked, 'columns')), BlankRecord);
    end;

    procedure ColumnCount(): Integer
    begin
        exit(Columns.Total());
    end;

    procedure CurrentColumn(): Integer
    begin
        exit(ColumnAtWork);
    end;

    procedure Apply(Cells: JsonArray): JsonObject
    var
        Wanted: RecordRef;
        RecRef: RecordRef;
        Given: List of [Integer];
        Changed: List of [Integer];
        DimensionValues: Dictionary of [Integer, Code[20]];
        Answer: JsonObject;
        SetFieldId: Integer;
        IsFound: Boolean;
    begin
        Wanted.Open(TableId);
        ReadCells(Cells, Wanted, Given, DimensionValues);
        IsFound := FindRecord(Wanted, RecRef);
        if IsDeletion then
            exit(DeleteRecord(RecRef, IsFound));

        if not IsFound then
            InsertRecord(Wanted, Given, RecRef);
        RequireOwnRecord(RecRef);
        EnterFields(Columns.OtherColumns(), Given, Wanted, RecRef, Changed);
        foreach SetFieldId in Columns.SetFields() do
            EnterDimensions(SetFieldId, DimensionValues, RecRef, Changed);
        // The insert's trigger saw only the key. What it began, such as a customer's contact, is completed by this one.
        if (Changed.Count() > 0) and not IsPreview then
            RecRef.Modify(RunsOnModify or (RunsOnInsert and not IsFound));

        if not IsFound then
            exit(Outcome('inserted', RecRef));
        if Changed.Count() = 0 then
            exit(Outcome('unchanged', RecRef));
        Answer := Outcome('modified', RecRef);
        Answer.Add('changed', IndexesOf(Changed));
        exit(Answer);
    end;

    local procedure ReadCells(Cells: JsonArray; var Wanted: RecordRef; var Given: List of [Integer]; var DimensionValues: Dictionary of [Integer, Code[20]])
    var
        FldRef: FieldRef;
        Cell: JsonToken;
        ValueCode: Code[20];
    begin
        ColumnAtWork := 0;
        foreach Cell in Cells do begin
            ColumnAtWork += 1;
            if (Parser.JsonOf(Cell) <> '{}') and (Columns.KeyColumns().Contains(ColumnAtWork) or not IsDeletion) then
                if Columns.DimensionOf(ColumnAtWork) = '' then begin
                    FldRef := Wanted.Field(Columns.FieldOf(ColumnAtWork));
                    Values.ReadCell(Cell, FldRef);
                    Given.Add(ColumnAtWork);
                end else begin
                    // Evaluate refuses a code that is too long, whereas CopyStr would make another code of it.
                    Evaluate(ValueCode, Values.StringOf(Cell, Columns.DimensionOf(ColumnAtWork)));
                    DimensionValues.Add(ColumnAtWork, ValueCode);
                end;
        end;
        ColumnAtWork := 0;
    end;

    local procedure FindRecord(var Wanted: RecordRef; var RecRef: RecordRef): Boolean
    var
        FldRef: FieldRef;
        FieldId: Integer;
    begin
        RecRef.Open(TableId);
        if IsPreview then
            RecRef.ReadIsolation := IsolationLevel::ReadCommitted
        else
            RecRef.ReadIsolation := IsolationLevel::UpdLock;
        foreach FieldId in Columns.KeyFields() do begin
            FldRef := RecRef.Field(FieldId);
            FldRef.Value(Wanted.Field(FieldId).Value());
        end;
        exit(RecRef.Find('='));
    end;

    local procedure DeleteRecord(var RecRef: RecordRef; IsFound: Boolean): JsonObject
    var
        Answer: JsonObject;
    begin
        if not IsFound then
            exit(Outcome('absent', RecRef));
        Answer := Outcome('deleted', RecRef);
        if not IsPreview then
            RecRef.Delete(RunsOnDelete);
        exit(Answer);
    end;

    // As on a page, the record is inserted once it has its key, so its trigger cannot overwrite the other fields.
    local procedure InsertRecord(var Wanted: RecordRef; var Given: List of [Integer]; var RecRef: RecordRef)
    var
        Entered: List of [Integer];
    begin
        // The key's validation must see a record that does not have the key yet.
        RecRef.Close();
        RecRef.Open(TableId);
        RecRef.Init();
        EnterFields(Columns.KeyColumns(), Given, Wanted, RecRef, Entered);
        if IsPreview then
            exit;
        // Where the key is only a counter, as in a budget, the trigger demands the other fields.
        if RunsOnInsert and (Columns.KeyFields().Count() = 1) then
            if RecRef.Field(Columns.KeyFields().Get(1)).Type() = FieldType::Integer then
                EnterFields(Columns.OtherColumns(), Given, Wanted, RecRef, Entered);
        // If its result were not used, BC could put the insert off, and its error would be laid on a later row.
        if not RecRef.Insert(RunsOnInsert) then
            Error(KeyTakenErr, RecRef.Name());
    end;

    // Rows that expect a number and get none would overwrite each other.
    local procedure RequireOwnRecord(var RecRef: RecordRef)
    var
        FieldId: Integer;
        KeyText: Text;
    begin
        FieldId := Columns.KeyFields().Get(Columns.KeyFields().Count());
        if IsPreview or not Values.AreEqual(RecRef.Field(FieldId), BlankRecord.Field(FieldId)) then
            exit;
        KeyOf(RecRef).WriteTo(KeyText);
        if BlankKeys.Contains(KeyText) then
            Error(NoNumberErr, RecRef.Field(FieldId).Name());
        BlankKeys.Add(KeyText);
    end;

    // As on a page, a field that already has the value is not validated again.
    local procedure EnterFields(Chosen: List of [Integer]; var Given: List of [Integer]; var Wanted: RecordRef; var RecRef: RecordRef; var Changed: List of [Integer])
    var
        FldRef: FieldRef;
        WantedField: FieldRef;
        Column: Integer;
    begin
        foreach Column in Chosen do
            if Given.Contains(Column) then begin
                ColumnAtWork := Column;
                FldRef := RecRef.Field(Columns.FieldOf(Column));
                WantedField := Wanted.Field(Columns.FieldOf(Column));
                if not Values.AreEqual(FldRef, WantedField) then begin
                    if Columns.IsValidated(Column) and not IsPreview then
                        FldRef.Validate(WantedField.Value())
                    else
                        FldRef.Value(WantedField.Value());
                    Changed.Add(Column);
                end;
            end;
        ColumnAtWork := 0;
    end;

    local procedure EnterDimensions(SetFieldId: Integer; var DimensionValues: Dictionary of [Integer, Code[20]]; var RecRef: RecordRef; var Changed: List of [Integer])
    var
        Column: Integer;
        HasChanged: Boolean;
        IsValidated: Boolean;
    begin
        Dimensions.LoadSet(RecRef.Field(SetFieldId));
        for Column := 1 to Columns.Total() do
            if DimensionValues.ContainsKey(Column) and (Columns.FieldOf(Column) = SetFieldId) then begin
                ColumnAtWork := Column;
                if Dimensions.ChangeValue(Columns.DimensionOf(Column), DimensionValues.Get(Column)) then begin
                    Changed.Add(Column);
                    HasChanged := true;
                    IsValidated := IsValidated or Columns.IsValidated(Column);
                end;
            end;
        ColumnAtWork := 0;
        if HasChanged and not IsPreview then
            Dimensions.StoreSet(RecRef, SetFieldId, IsValidated, Columns.KeyFields());
    end;

    local procedure Outcome(Word: Text; var RecRef: RecordRef): JsonObject
    var
        Answer: JsonObject;
    begin
        Answer.Add('outcome', Word);
        Answer.Add('key', KeyOf(RecRef));
        exit(Answer);
    end;

    local procedure KeyOf(var RecRef: RecordRef): JsonArray
    var
        Cells: JsonArray;
        FieldId: Integer;
    begin
        foreach FieldId in Columns.KeyFields() do
            Values.AddCell(Cells, RecRef.Field(FieldId));
        exit(Cells);
    end;

    local procedure IndexesOf(var Chosen: List of [Integer]): JsonArray
    var
        Indexes: JsonArray;
        Column: Integer;
    begin
        foreach Column in Chosen do
            Indexes.Add(Column - 1);
        exit(Indexes);
    end;
}
