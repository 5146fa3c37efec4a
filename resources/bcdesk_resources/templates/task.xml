<?xml version="1.0" encoding="UTF-16"?>
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <RegistrationInfo>
    <Author>bcdesk</Author>
    <Description>{{ description }}</Description>
    <URI>{{ uri }}</URI>
  </RegistrationInfo>
  {% if schedule %}
  <Triggers>
    <CalendarTrigger>
      {% if repeats_for %}
      <Repetition>
        <Interval>{{ schedule.interval_minutes | duration }}</Interval>
        <Duration>{{ repeats_for | duration }}</Duration>
        <StopAtDurationEnd>false</StopAtDurationEnd>
      </Repetition>
      {% endif %}
      <StartBoundary>2024-01-01T{{ schedule.starts[0] | clock }}:00</StartBoundary>
      <Enabled>true</Enabled>
      {% if schedule.days %}
      <ScheduleByWeek>
        <DaysOfWeek>
          {% for day in days %}
          <{{ day }} />
          {% endfor %}
        </DaysOfWeek>
        <WeeksInterval>1</WeeksInterval>
      </ScheduleByWeek>
      {% else %}
      <ScheduleByDay>
        <DaysInterval>1</DaysInterval>
      </ScheduleByDay>
      {% endif %}
    </CalendarTrigger>
  </Triggers>
  {% else %}
  <Triggers />
  {% endif %}
  <Principals>
    <Principal id="Author">
      {% if account.name %}
      <UserId>{{ account.built_in_sid or account.name }}</UserId>
      {% endif %}
      {% if not account.built_in_sid %}
      <LogonType>Password</LogonType>
      {% endif %}
      <RunLevel>{{ "HighestAvailable" if highest else "LeastPrivilege" }}</RunLevel>
    </Principal>
  </Principals>
  <Settings>
    <MultipleInstancesPolicy>IgnoreNew</MultipleInstancesPolicy>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <AllowHardTerminate>true</AllowHardTerminate>
    <StartWhenAvailable>{{ "true" if schedule and schedule.command == "sync" else "false" }}</StartWhenAvailable>
    <RunOnlyIfNetworkAvailable>true</RunOnlyIfNetworkAvailable>
    <IdleSettings>
      <StopOnIdleEnd>false</StopOnIdleEnd>
      <RestartOnIdle>false</RestartOnIdle>
    </IdleSettings>
    <AllowStartOnDemand>true</AllowStartOnDemand>
    <Enabled>{{ "false" if schedule and not schedule.enabled else "true" }}</Enabled>
    <Hidden>false</Hidden>
    <RunOnlyIfIdle>false</RunOnlyIfIdle>
    <WakeToRun>false</WakeToRun>
    <ExecutionTimeLimit>{{ limit | duration }}</ExecutionTimeLimit>
    <Priority>4</Priority>
  </Settings>
  <Actions Context="Author">
    <Exec>
      <Command>%SystemRoot%\System32\cmd.exe</Command>
      <Arguments>{{ arguments }}</Arguments>
      <WorkingDirectory>{{ folder }}</WorkingDirectory>
    </Exec>
  </Actions>
</Task>
