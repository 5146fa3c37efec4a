// What the Job Queue runs. It commits between its steps, so that polls never wait long for the lock.
codeunit 77451 "bcdesk Queue Automations"
{
    TableNo = "Job Queue Entry";

    var
        Runs: Codeunit "bcdesk Runs";

    trigger OnRun()
    begin
        Runs.TakeLock();
        Runs.HandleLapses();
        Runs.FailUnclaimed(DaysAgo(1));
        Commit();
        DeleteEnded(DaysAgo(30));
        QueueEnabled();
    end;

    // A new entry is on hold, so nothing runs until someone has looked at its schedule.
    internal procedure ShowJobQueueEntry()
    var
        JobQueueEntry: Record "Job Queue Entry";
    begin
        if not JobQueueEntry.FindJobQueueEntry(JobQueueEntry."Object Type to Run"::Codeunit, Codeunit::"bcdesk Queue Automations") then begin
            JobQueueEntry.InitRecurringJob(15);
            JobQueueEntry.ID := CreateGuid();
            JobQueueEntry."Object Type to Run" := JobQueueEntry."Object Type to Run"::Codeunit;
            JobQueueEntry."Object ID to Run" := Codeunit::"bcdesk Queue Automations";
            JobQueueEntry.Description := 'Queue the bcdesk Automations';
            JobQueueEntry."Maximum No. of Attempts to Run" := 3;
            JobQueueEntry.Status := JobQueueEntry.Status::"On Hold";
            JobQueueEntry.Insert(true);
        end;
        Page.Run(Page::"Job Queue Entry Card", JobQueueEntry);
    end;

    local procedure DeleteEnded(Cutoff: DateTime)
    var
        TaskRun: Record "bcdesk Task Run";
        Found: Boolean;
    begin
        TaskRun.SetCurrentKey("Ended At");
        TaskRun.SetFilter("Ended At", '>%1&<%2', 0DT, Cutoff);
        repeat
            Runs.TakeLock();
            Found := TaskRun.FindFirst();
            if Found then
                TaskRun.Delete(true);
            Commit();
        until not Found;
    end;

    local procedure QueueEnabled()
    var
        ServiceTask: Record "bcdesk Service Task";
    begin
        Runs.TakeLock();
        ServiceTask.ReadIsolation := IsolationLevel::ReadUncommitted;
        ServiceTask.SetRange(Kind, ServiceTask.Kind::Automation);
        ServiceTask.SetRange(Enabled, true);
        if ServiceTask.FindSet() then
            repeat
                Runs.Enqueue(ServiceTask."Code");
            until ServiceTask.Next() = 0;
        Commit();
    end;

    local procedure DaysAgo(Days: Integer): DateTime
    var
        Span: Duration;
    begin
        // The milliseconds of 25 days no longer fit in an Integer.
        Span := Days * 86400000L;
        exit(CurrentDateTime() - Span);
    end;
}
