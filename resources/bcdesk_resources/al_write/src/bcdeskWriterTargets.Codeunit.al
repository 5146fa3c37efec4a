// Decides which tables and fields may be written. These rules hold for every caller, also one with SUPER.
codeunit 77493 "bcdesk Writer Targets"
{
    Access = Internal;

    var
        Parser: Codeunit "bcdesk Writer Parser";
        NoFieldErr: Label 'Table %1 has no field %2 that can be written.', Locked = true;
        NoPermissionErr: Label 'You may not read all of table %1 (%2).', Locked = true;
        NoTableErr: Label 'Table %1 does not exist.', Locked = true;
        NotNormalErr: Label 'Table %1 (%2) is removed, temporary or external.', Locked = true;
        OwnTableErr: Label 'Table %1 (%2) belongs to one of bcdesk''s apps.', Locked = true;
        PostedErr: Label 'Table %1 (%2) holds posted or logged data, which only BC itself may write.', Locked = true;
        SystemTableErr: Label 'Table %1 is a system table.', Locked = true;

    procedure OpenTable(TableId: Integer; var RecRef: RecordRef)
    var
        TableInfo: Record "Table Metadata";
        TableTitle: Text;
        IsNormal: Boolean;
    begin
        if TableId >= 2000000000 then
            Parser.Fail('refused', StrSubstNo(SystemTableErr, TableId));
        if not TableInfo.Get(TableId) then
            Parser.Fail('no_table', StrSubstNo(NoTableErr, TableId));
        TableTitle := TableInfo.Name;
        IsNormal := (TableInfo.TableType = TableInfo.TableType::Normal) and not TableInfo.LinkedObject;
        if (TableInfo.ObsoleteState = TableInfo.ObsoleteState::Removed) or not IsNormal then
            Parser.Fail('refused', StrSubstNo(NotNormalErr, TableId, TableTitle));
        if TableTitle.StartsWith('bcdesk ') then
            Parser.Fail('refused', StrSubstNo(OwnTableErr, TableId, TableTitle));
        if IsPosted(TableId, TableTitle + ' ') then
            Parser.Fail('refused', StrSubstNo(PostedErr, TableId, TableTitle));
        RecRef.Open(TableId);
        // BC checks each write itself. WritePermission would refuse a caller who may insert and modify but not delete.
        if not RecRef.ReadPermission() then
            Parser.Fail('no_permission', StrSubstNo(NoPermissionErr, TableId, TableTitle));
    end;

    procedure RequireField(TableId: Integer; FieldId: Integer)
    var
        FieldInfo: Record "Field";
    begin
        if FieldInfo.Get(TableId, FieldId) then
            if IsWritable(FieldInfo) then
                exit;
        Parser.Fail('no_field', StrSubstNo(NoFieldErr, TableId, FieldId));
    end;

    // Gives 0 if the table has no field of that name that can be written.
    procedure FieldNamed(TableId: Integer; Wanted: Text): Integer
    var
        FieldInfo: Record "Field";
    begin
        if StrLen(Wanted) > MaxStrLen(FieldInfo.FieldName) then
            exit(0);
        FieldInfo.SetRange(TableNo, TableId);
        FieldInfo.SetRange(FieldName, Wanted);
        if FieldInfo.FindFirst() then
            if IsWritable(FieldInfo) then
                exit(FieldInfo."No.");
        exit(0);
    end;

    local procedure IsWritable(var FieldInfo: Record "Field"): Boolean
    begin
        if (FieldInfo."No." < 1) or (FieldInfo."No." >= 2000000000) or (FieldInfo.Class <> FieldInfo.Class::Normal) then
            exit(false);
        if (FieldInfo.ObsoleteState = FieldInfo.ObsoleteState::Removed) or not FieldInfo.Enabled then
            exit(false);
        exit(not (FieldInfo.Type in [FieldInfo.Type::BLOB, FieldInfo.Type::Media, FieldInfo.Type::MediaSet,
            FieldInfo.Type::TableFilter, FieldInfo.Type::Binary]));
    end;

    // BC has no property that marks posted data. Its objects' names, which are never translated, follow a convention.
    local procedure IsPosted(TableId: Integer; Title: Text): Boolean
    begin
        // These are the posted documents and links, the Change Log and the dimension sets, whose names do not follow it.
        if TableId in [57, 86, 110 .. 115, 120 .. 125, 275, 276, 402 .. 405, 480, 481, 1900, 5744 .. 5747, 5823,
            5852 .. 5857, 5989 .. 5995, 6650, 6651, 6660, 6661]
        then
            exit(true);
        if Title.Contains('Ledger Entr') or Title.Contains('Ledg. Entr') or Title.Contains('Posted ') or Title.Contains('Pstd. ') then
            exit(true);
        // Capacities, absences, budgets and forecasts are entered, and so may be what a customer's own table calls an entry.
        if (TableId in [160, 50000 .. 99999, 99000760, 99000848]) or Title.Contains('Budget Entry') or Title.Contains('Forecast Entry') then
            exit(false);
        exit(Title.Contains(' Entry ') or Title.EndsWith(' Register ') or Title.StartsWith('Issued ') or Title.StartsWith('Registered '));
    end;
}
