// Field values from and to JSON. Each goes through a variable of its own type, so no property of the field rounds it.
codeunit 77492 "bcdesk Writer Values"
{
    Access = Internal;

    var
        Parser: Codeunit "bcdesk Writer Parser";
        InvalidErr: Label '%1 is not a valid value for %2.', Locked = true;

    // Gives the field the cell's value, and runs no trigger.
    procedure ReadCell(Cell: JsonToken; var FldRef: FieldRef)
    var
        IntegerValue: Integer;
    begin
        case FldRef.Type() of
            FieldType::Integer, FieldType::Option:
                begin
                    Require(Parser.ReadInteger(Cell, IntegerValue), Cell, FldRef.Name());
                    if FldRef.Type() = FieldType::Option then
                        Require(IsMember(IntegerValue, FldRef), Cell, FldRef.Name());
                    FldRef.Value(IntegerValue);
                end;
            FieldType::Boolean:
                begin
                    Require(Parser.IsBooleanValue(Cell), Cell, FldRef.Name());
                    FldRef.Value(Parser.JsonOf(Cell) = 'true');
                end;
            FieldType::Text, FieldType::Code:
                FldRef.Value(StringOf(Cell, FldRef.Name()));
            FieldType::Date, FieldType::Time, FieldType::DateTime:
                Require(ReadMoment(Cell, FldRef), Cell, FldRef.Name());
            else
                Require(ReadString(StringOf(Cell, FldRef.Name()), FldRef), Cell, FldRef.Name());
        end;
    end;

    procedure StringOf(Cell: JsonToken; Subject: Text): Text
    begin
        Require(Parser.IsString(Cell), Cell, Subject);
        exit(Cell.AsValue().AsText());
    end;

    procedure AddCell(var Cells: JsonArray; FldRef: FieldRef)
    var
        NullValue: JsonValue;
        IntegerValue: Integer;
        BooleanValue: Boolean;
    begin
        case FldRef.Type() of
            FieldType::Integer, FieldType::Option:
                begin
                    IntegerValue := FldRef.Value();
                    Cells.Add(IntegerValue);
                end;
            FieldType::Boolean:
                begin
                    BooleanValue := FldRef.Value();
                    Cells.Add(BooleanValue);
                end;
            FieldType::Date, FieldType::Time, FieldType::DateTime:
                if TextOf(FldRef) = '' then begin
                    NullValue.SetValueToNull();
                    Cells.Add(NullValue);
                end else
                    Cells.Add(TextOf(FldRef));
            else
                Cells.Add(TextOf(FldRef));
        end;
    end;

    procedure AreEqual(FirstField: FieldRef; SecondField: FieldRef): Boolean
    var
        FirstNumber: Decimal;
        SecondNumber: Decimal;
    begin
        if FirstField.Type() <> FieldType::Decimal then
            exit(TextOf(FirstField) = TextOf(SecondField));
        FirstNumber := FirstField.Value();
        SecondNumber := SecondField.Value();
        exit(FirstNumber = SecondNumber);
    end;

    local procedure Require(Holds: Boolean; Cell: JsonToken; Subject: Text)
    begin
        if not Holds then
            Error(InvalidErr, CopyStr(Parser.JsonOf(Cell), 1, 100), Subject);
    end;

    // BC would store any ordinal. Every field starts at 0, whether or not that is a member.
    local procedure IsMember(Ordinal: Integer; FldRef: FieldRef): Boolean
    var
        Position: Integer;
    begin
        for Position := 1 to FldRef.EnumValueCount() do
            if FldRef.GetEnumValueOrdinal(Position) = Ordinal then
                exit(true);
        exit(Ordinal = 0);
    end;

    local procedure ReadMoment(Cell: JsonToken; var FldRef: FieldRef): Boolean
    var
        Written: Text;
        DateValue: Date;
        TimeValue: Time;
        DateTimeValue: DateTime;
        IsValid: Boolean;
    begin
        IsValid := true;
        if Parser.JsonOf(Cell) <> 'null' then begin
            Written := StringOf(Cell, FldRef.Name());
            IsValid := Written <> '';
        end;
        case FldRef.Type() of
            FieldType::Date:
                begin
                    if Written <> '' then
                        IsValid := Evaluate(DateValue, DelChr(Written, '<', 'C'), 9);
                    if (DateValue <> 0D) and (CopyStr(Written, 1, 1) = 'C') then
                        DateValue := ClosingDate(DateValue);
                    FldRef.Value(DateValue);
                    exit(IsValid and (DateText(DateValue) = Written));
                end;
            FieldType::Time:
                begin
                    if Written <> '' then
                        IsValid := Evaluate(TimeValue, Written, 9);
                    FldRef.Value(TimeValue);
                end;
            FieldType::DateTime:
                begin
                    if Written <> '' then
                        IsValid := Evaluate(DateTimeValue, Written, 9);
                    FldRef.Value(DateTimeValue);
                end;
        end;
        exit(IsValid);
    end;

    local procedure ReadString(Written: Text; var FldRef: FieldRef): Boolean
    var
        FormulaValue: DateFormula;
        RecordIdValue: RecordId;
        BigValue: BigInteger;
        DecimalValue: Decimal;
        DurationValue: Duration;
        GuidValue: Guid;
        IsValid: Boolean;
    begin
        IsValid := true;
        case FldRef.Type() of
            FieldType::BigInteger, FieldType::Duration:
                begin
                    IsValid := Evaluate(BigValue, Written, 9);
                    if FldRef.Type() = FieldType::Duration then begin
                        DurationValue := BigValue;
                        FldRef.Value(DurationValue);
                    end else
                        FldRef.Value(BigValue);
                    exit(IsValid and (Format(BigValue, 0, 9) = Written));
                end;
            FieldType::Decimal:
                begin
                    IsValid := Evaluate(DecimalValue, Written, 9) and (Written <> '');
                    FldRef.Value(DecimalValue);
                end;
            FieldType::Guid:
                begin
                    IsValid := Evaluate(GuidValue, Written);
                    FldRef.Value(GuidValue);
                end;
            FieldType::DateFormula:
                begin
                    IsValid := Evaluate(FormulaValue, Written, 9);
                    FldRef.Value(FormulaValue);
                end;
            FieldType::RecordId:
                begin
                    if Written <> '' then
                        IsValid := Evaluate(RecordIdValue, Written, 9);
                    FldRef.Value(RecordIdValue);
                    exit(IsValid and (Format(RecordIdValue, 0, 9) = Written));
                end;
        end;
        exit(IsValid);
    end;

    local procedure TextOf(FldRef: FieldRef): Text
    var
        TextValue: Text;
        IntegerValue: Integer;
        BigValue: BigInteger;
        DateValue: Date;
        DurationValue: Duration;
    begin
        case FldRef.Type() of
            FieldType::Text, FieldType::Code:
                TextValue := FldRef.Value();
            FieldType::Option:
                begin
                    IntegerValue := FldRef.Value();
                    TextValue := Format(IntegerValue, 0, 9);
                end;
            FieldType::Date:
                begin
                    DateValue := FldRef.Value();
                    TextValue := DateText(DateValue);
                end;
            FieldType::Duration:
                begin
                    DurationValue := FldRef.Value();
                    BigValue := DurationValue;
                    TextValue := Format(BigValue, 0, 9);
                end;
            FieldType::Guid:
                TextValue := LowerCase(DelChr(Format(FldRef.Value(), 0, 9), '=', '{}'));
            else
                TextValue := Format(FldRef.Value(), 0, 9);
        end;
        exit(TextValue);
    end;

    // Format 9 drops the mark of a closing date, and NormalDate fails on a blank one.
    local procedure DateText(DateValue: Date): Text
    begin
        if DateValue = 0D then
            exit('');
        if DateValue = NormalDate(DateValue) then
            exit(Format(DateValue, 0, 9));
        exit('C' + Format(NormalDate(DateValue), 0, 9));
    end;
}
