// A batch's columns, which count from 1.
codeunit 77496 "bcdesk Writer Columns"
{
    Access = Internal;

    var
        Parser: Codeunit "bcdesk Writer Parser";
        Targets: Codeunit "bcdesk Writer Targets";
        FieldIds: List of [Integer];
        DimensionCodes: List of [Code[20]];
        Validations: List of [Boolean];
        KeyFieldIds: List of [Integer];
        SetFieldIds: List of [Integer];
        InKey: List of [Integer];
        OutsideKey: List of [Integer];
        NoSetFieldErr: Label 'Field %1 of table %2 cannot hold a dimension set.', Locked = true;

    procedure ReadAll(Listed: JsonArray; var RecRef: RecordRef)
    var
        PrimaryKey: KeyRef;
        Token: JsonToken;
        Position: Integer;
        FieldId: Integer;
    begin
        PrimaryKey := RecRef.KeyIndex(1);
        for Position := 1 to PrimaryKey.FieldCount() do
            KeyFieldIds.Add(PrimaryKey.FieldIndex(Position).Number());
        foreach Token in Listed do
            ReadColumn(Parser.ToObject(Token), RecRef);
        foreach FieldId in KeyFieldIds do
            if FieldIds.Contains(FieldId) then
                InKey.Add(FieldIds.IndexOf(FieldId));
    end;

    procedure Total(): Integer
    begin
        exit(FieldIds.Count());
    end;

    procedure FieldOf(Column: Integer): Integer
    begin
        exit(FieldIds.Get(Column));
    end;

    procedure DimensionOf(Column: Integer): Code[20]
    begin
        exit(DimensionCodes.Get(Column));
    end;

    procedure IsValidated(Column: Integer): Boolean
    begin
        exit(Validations.Get(Column));
    end;

    procedure KeyFields(): List of [Integer]
    begin
        exit(KeyFieldIds);
    end;

    // These fields have dimension columns.
    procedure SetFields(): List of [Integer]
    begin
        exit(SetFieldIds);
    end;

    // They are in the order of the key.
    procedure KeyColumns(): List of [Integer]
    begin
        exit(InKey);
    end;

    // These are neither in the key nor dimensions.
    procedure OtherColumns(): List of [Integer]
    begin
        exit(OutsideKey);
    end;

    local procedure ReadColumn(Described: JsonObject; var RecRef: RecordRef)
    var
        Token: JsonToken;
        DimensionCode: Code[20];
        FieldId: Integer;
        Column: Integer;
    begin
        FieldId := Parser.ToInteger(Parser.Need(Described, 'field'));
        Targets.RequireField(RecRef.Number(), FieldId);
        if Parser.Has(Described, 'dimension', Token) then
            DimensionCode := CopyStr(Parser.ToShortText(Token, 20), 1, 20);
        for Column := 1 to Total() do
            if (FieldOf(Column) = FieldId) and (DimensionOf(Column) = DimensionCode) then
                Parser.Fail('request', 'Two columns are for the same field or dimension.');
        FieldIds.Add(FieldId);
        DimensionCodes.Add(DimensionCode);
        Validations.Add(Parser.IsSet(Described, 'validate'));

        if DimensionCode = '' then begin
            if not KeyFieldIds.Contains(FieldId) then
                OutsideKey.Add(Total());
            exit;
        end;
        if (RecRef.Field(FieldId).Type() <> FieldType::Integer) or KeyFieldIds.Contains(FieldId) then
            Parser.Fail('no_field', StrSubstNo(NoSetFieldErr, FieldId, RecRef.Number()));
        if not SetFieldIds.Contains(FieldId) then
            SetFieldIds.Add(FieldId);
    end;
}
