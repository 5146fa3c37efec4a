// Grants no business data. The administrator adds permission on the tables that may be written.
permissionset 77490 "bcdesk Writer"
{
    Assignable = true;
    Caption = 'bcdesk writer';
    IncludedPermissionSets = LOGIN;
    Permissions =
        codeunit "bcdesk Writer Service" = X,
        codeunit "bcdesk Writer Parser" = X,
        codeunit "bcdesk Writer Values" = X,
        codeunit "bcdesk Writer Targets" = X,
        codeunit "bcdesk Writer Batch" = X,
        codeunit "bcdesk Writer Row" = X,
        codeunit "bcdesk Writer Columns" = X,
        codeunit "bcdesk Writer Dimensions" = X,
        codeunit "bcdesk Writer Results" = X,
        table "bcdesk Batch Result" = X,
        tabledata "bcdesk Batch Result" = RIMD,
        tabledata "Field" = R,
        tabledata "Table Metadata" = R;
}
