// A batch that has been carried out or has failed, with the reply that it got.
table 77490 "bcdesk Batch Result"
{
    Access = Internal;
    Caption = 'bcdesk Batch Result';
    DataClassification = SystemMetadata;
    DataPerCompany = false;
    Extensible = false;
    ReplicateData = false;

    fields
    {
        field(1; "Batch Id"; Guid)
        {
            Caption = 'Batch Id';
        }
        field(2; Digest; Text[64])
        {
            Caption = 'Digest';
        }
        field(3; "Written At"; DateTime)
        {
            Caption = 'Written At';
        }
        field(4; Reply; Blob)
        {
            Caption = 'Reply';
            DataClassification = CustomerContent;
        }
    }

    keys
    {
        key(ById; "Batch Id")
        {
            Clustered = true;
        }
        key(ByAge; "Written At")
        {
        }
    }
}
