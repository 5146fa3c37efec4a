// Changes single dimensions of a record's dimension set, and keeps its others.
codeunit 77497 "bcdesk Writer Dimensions"
{
    Access = Internal;

    var
        TempDimensionSetEntry: Record "Dimension Set Entry" temporary;
        DimensionManagement: Codeunit DimensionManagement;
        Targets: Codeunit "bcdesk Writer Targets";
        FieldsByName: Dictionary of [Text, Integer];
        LoadedSetId: Integer;
        BlockedErr: Label 'The dimension %1 is blocked.', Locked = true;
        BlockedValueErr: Label 'The value %2 of the dimension %1 is blocked.', Locked = true;
        HeadingErr: Label 'The value %2 of the dimension %1 is a heading or a total.', Locked = true;
        NoDimensionErr: Label 'There is no dimension %1.', Locked = true;
        NoValueErr: Label 'The dimension %1 has no value %2.', Locked = true;
        SetFieldTok: Label 'Dimension Set ID', Locked = true;

    procedure LoadSet(SetField: FieldRef)
    begin
        LoadedSetId := SetField.Value();
        TempDimensionSetEntry.Reset();
        DimensionManagement.GetDimensionSet(TempDimensionSetEntry, LoadedSetId);
    end;

    // Says whether the set had another value. A blank code takes the dimension out.
    procedure ChangeValue(DimensionCode: Code[20]; ValueCode: Code[20]): Boolean
    begin
        if TempDimensionSetEntry.Get(LoadedSetId, DimensionCode) then begin
            if TempDimensionSetEntry."Dimension Value Code" = ValueCode then
                exit(false);
            TempDimensionSetEntry.Delete();
        end else
            if ValueCode = '' then
                exit(false);
        if ValueCode <> '' then
            AddEntry(DimensionCode, ValueCode);
        exit(true);
    end;

    procedure StoreSet(var RecRef: RecordRef; SetFieldId: Integer; IsValidated: Boolean; KeyFieldIds: List of [Integer])
    var
        SetField: FieldRef;
        SetId: Integer;
        FirstCode: Code[20];
        SecondCode: Code[20];
        Prefix: Text;
    begin
        SetId := DimensionManagement.GetDimensionSetID(TempDimensionSetEntry);
        SetField := RecRef.Field(SetFieldId);
        if IsValidated then
            SetField.Validate(SetId)
        else
            SetField.Value(SetId);

        // A table with a second set, such as New Dimension Set ID, begins the names of its two copies in the same way.
        Prefix := SetField.Name();
        if not Prefix.EndsWith(SetFieldTok) then
            exit;
        Prefix := CopyStr(Prefix, 1, StrLen(Prefix) - StrLen(SetFieldTok));
        DimensionManagement.UpdateGlobalDimFromDimSetID(SetId, FirstCode, SecondCode);
        CopyToField(RecRef, Prefix + 'Shortcut Dimension 1 Code', FirstCode, KeyFieldIds);
        CopyToField(RecRef, Prefix + 'Shortcut Dimension 2 Code', SecondCode, KeyFieldIds);
        CopyToField(RecRef, Prefix + 'Global Dimension 1 Code', FirstCode, KeyFieldIds);
        CopyToField(RecRef, Prefix + 'Global Dimension 2 Code', SecondCode, KeyFieldIds);
    end;

    local procedure AddEntry(DimensionCode: Code[20]; ValueCode: Code[20])
    var
        Dimension: Record Dimension;
        DimensionValue: Record "Dimension Value";
    begin
        if not Dimension.Get(DimensionCode) then
            Error(NoDimensionErr, DimensionCode);
        if Dimension.Blocked then
            Error(BlockedErr, DimensionCode);
        if not DimensionValue.Get(DimensionCode, ValueCode) then
            Error(NoValueErr, DimensionCode, ValueCode);
        if DimensionValue.Blocked then
            Error(BlockedValueErr, DimensionCode, ValueCode);
        if not (DimensionValue."Dimension Value Type" in
            [DimensionValue."Dimension Value Type"::Standard, DimensionValue."Dimension Value Type"::"Begin-Total"])
        then
            Error(HeadingErr, DimensionCode, ValueCode);
        TempDimensionSetEntry.Init();
        // GetDimensionSetID looks only at the entries that have the current entry's set id.
        TempDimensionSetEntry."Dimension Set ID" := LoadedSetId;
        TempDimensionSetEntry."Dimension Code" := DimensionCode;
        TempDimensionSetEntry."Dimension Value Code" := ValueCode;
        TempDimensionSetEntry."Dimension Value ID" := DimensionValue."Dimension Value ID";
        TempDimensionSetEntry.Insert();
    end;

    local procedure CopyToField(var RecRef: RecordRef; Wanted: Text; ValueCode: Code[20]; KeyFieldIds: List of [Integer])
    var
        FldRef: FieldRef;
    begin
        if not FieldsByName.ContainsKey(Wanted) then
            FieldsByName.Add(Wanted, Targets.FieldNamed(RecRef.Number(), Wanted));
        // With another key, the record would be saved over a different one.
        if (FieldsByName.Get(Wanted) = 0) or KeyFieldIds.Contains(FieldsByName.Get(Wanted)) then
            exit;
        FldRef := RecRef.Field(FieldsByName.Get(Wanted));
        FldRef.Value(ValueCode);
    end;
}
