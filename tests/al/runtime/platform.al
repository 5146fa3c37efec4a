// Stand-ins for the objects of BC that our apps name. They have the fields that the apps use, under BC's own names,
// numbers and types. The rows of the system tables come from virtual.py.
table 2000000041 Field
{
    DataPerCompany = false;

    fields
    {
        field(1; TableNo; Integer) { }
        field(2; "No."; Integer) { }
        field(4; FieldName; Text[30]) { }
        field(5; Type; Option)
        {
            OptionMembers = TableFilter,RecordID,OemText,Date,Time,DateFormula,Decimal,Media,MediaSet,Text,Code,Binary,BLOB,Boolean,Integer,OemCode,Option,BigInteger,Duration,GUID,DateTime;
        }
        field(6; Len; Integer) { }
        field(7; Class; Option) { OptionMembers = Normal,FlowField,FlowFilter; }
        field(8; Enabled; Boolean) { }
        field(20; "Field Caption"; Text[80]) { }
        field(21; RelationTableNo; Integer) { }
        field(22; RelationFieldNo; Integer) { }
        field(25; ObsoleteState; Option) { OptionMembers = No,Pending,Removed; }
    }

    keys { key(Primary; TableNo, "No.") { } }
}

table 2000000136 "Table Metadata"
{
    DataPerCompany = false;

    fields
    {
        field(1; ID; Integer) { }
        field(2; Name; Text[30]) { }
        field(3; Caption; Text[80]) { }
        field(4; DataPerCompany; Boolean) { }
        field(9; LinkedObject; Boolean) { }
        field(11; TableType; Option) { OptionMembers = Normal,CRM,ExternalSQL,Exchange,MicrosoftGraph,CDS,Temporary; }
        field(13; ObsoleteState; Option) { OptionMembers = No,Pending,Removed; }
    }
}

table 2000000153 "NAV App Installed App"
{
    DataPerCompany = false;

    fields
    {
        field(1; "App ID"; Guid) { }
        field(3; Name; Text[250]) { }
        field(4; Publisher; Text[250]) { }
        field(5; "Version Major"; Integer) { }
        field(6; "Version Minor"; Integer) { }
        field(7; "Version Build"; Integer) { }
        field(8; "Version Revision"; Integer) { }
    }
}

table 2000000006 Company
{
    DataPerCompany = false;

    fields
    {
        field(1; Name; Text[30]) { }
        field(3; "Display Name"; Text[250]) { }
        field(8000; Id; Guid) { }
    }
}

table 472 "Job Queue Entry"
{
    fields
    {
        field(1; ID; Guid) { }
        field(7; "Object Type to Run"; Option) { OptionMembers = ,,,Report,,Codeunit; }
        field(8; "Object ID to Run"; Integer) { }
        field(11; "Maximum No. of Attempts to Run"; Integer) { }
        field(13; Status; Option) { OptionMembers = Ready,"In Process",Error,"On Hold",Finished; }
        field(17; "Recurring Job"; Boolean) { }
        field(18; "No. of Minutes between Runs"; Integer) { }
        field(30; Description; Text[250]) { }
    }

    procedure FindJobQueueEntry(ObjectType: Option; ObjectId: Integer): Boolean
    begin
        Rec.Reset();
        Rec.SetRange("Object Type to Run", ObjectType);
        Rec.SetRange("Object ID to Run", ObjectId);
        exit(Rec.FindFirst());
    end;

    procedure InitRecurringJob(Minutes: Integer)
    begin
        Rec.Init();
        Rec."Recurring Job" := true;
        Rec."No. of Minutes between Runs" := Minutes;
    end;
}

page 673 "Job Queue Entry Card"
{
    SourceTable = "Job Queue Entry";
}
