// Reads the members of a request. AL's own conversions round 1.5 to 2 and take "7" for 7, so these look at the JSON text.
codeunit 77491 "bcdesk Writer Parser"
{
    Access = Internal;

    var
        FailureErr: Label 'bcdesk[%1] %2', Locked = true;
        MissingMemberErr: Label 'The member "%1" is missing.', Locked = true;
        UnexpectedErr: Label 'Expected %1, not %2.', Locked = true;

    procedure Fail(ErrorCode: Text; Explanation: Text)
    begin
        Error(FailureErr, ErrorCode, Explanation);
    end;

    procedure Need(var Holder: JsonObject; MemberName: Text): JsonToken
    var
        Token: JsonToken;
    begin
        if not Has(Holder, MemberName, Token) then
            Fail('request', StrSubstNo(MissingMemberErr, MemberName));
        exit(Token);
    end;

    // Null counts as absent.
    procedure Has(var Holder: JsonObject; MemberName: Text; var Token: JsonToken): Boolean
    begin
        if not Holder.Get(MemberName, Token) then
            exit(false);
        exit(JsonOf(Token) <> 'null');
    end;

    procedure IsSet(var Holder: JsonObject; MemberName: Text): Boolean
    var
        Token: JsonToken;
    begin
        if not Has(Holder, MemberName, Token) then
            exit(false);
        Expect(IsBooleanValue(Token), Token, 'true or false');
        exit(JsonOf(Token) = 'true');
    end;

    procedure ToObject(Token: JsonToken): JsonObject
    begin
        Expect(Token.IsObject(), Token, 'an object');
        exit(Token.AsObject());
    end;

    procedure ToArray(Token: JsonToken): JsonArray
    begin
        Expect(Token.IsArray(), Token, 'a list');
        exit(Token.AsArray());
    end;

    procedure ToShortText(Token: JsonToken; Longest: Integer): Text
    begin
        Expect(IsString(Token), Token, 'a string');
        Expect(StrLen(Token.AsValue().AsText()) <= Longest, Token, 'a shorter string');
        exit(Token.AsValue().AsText());
    end;

    procedure ToInteger(Token: JsonToken): Integer
    var
        Parsed: Integer;
    begin
        Expect(ReadInteger(Token, Parsed), Token, 'an integer');
        exit(Parsed);
    end;

    procedure ToGuid(Token: JsonToken): Guid
    var
        Parsed: Guid;
    begin
        Expect(Evaluate(Parsed, ToShortText(Token, 36)), Token, 'a GUID');
        exit(Parsed);
    end;

    procedure ReadInteger(Token: JsonToken; var Parsed: Integer): Boolean
    begin
        if not Evaluate(Parsed, JsonOf(Token), 9) then
            exit(false);
        exit(Format(Parsed, 0, 9) = JsonOf(Token));
    end;

    procedure IsString(Token: JsonToken): Boolean
    begin
        exit(CopyStr(JsonOf(Token), 1, 1) = '"');
    end;

    procedure IsBooleanValue(Token: JsonToken): Boolean
    begin
        exit((JsonOf(Token) = 'true') or (JsonOf(Token) = 'false'));
    end;

    procedure Expect(Holds: Boolean; Token: JsonToken; Wanted: Text)
    begin
        if not Holds then
            Fail('request', StrSubstNo(UnexpectedErr, Wanted, CopyStr(JsonOf(Token), 1, 100)));
    end;

    procedure JsonOf(Token: JsonToken): Text
    var
        Written: Text;
    begin
        Token.WriteTo(Written);
        exit(Written);
    end;
}
