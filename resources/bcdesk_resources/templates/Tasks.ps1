# Registers, runs and removes this project's scheduled tasks. For Windows PowerShell 5.1 and later.
#   Tasks.ps1 register    registers the bundle's .xml files, and removes the project's other tasks
#   Tasks.ps1 remove
# With "request", bcdesk sends JSON on standard input, so that a password is never an argument.
param([ValidateSet('register', 'remove', 'request')] [string] $Action = 'register')
$ErrorActionPreference = 'Stop'
$passwords = @{}

function Get-OwnTask {
    # A task belongs to the project that it starts in, whatever the project is now called.
    Get-ScheduledTask -TaskPath '\bcdesk\*' -ErrorAction SilentlyContinue |
        Where-Object { $_.Actions[0].WorkingDirectory -eq $folder }
}

function Get-Password([string] $User) {
    if ($request) { return $request.password }
    if (-not $passwords[$User]) {
        $typed = Read-Host -AsSecureString "The Windows password of $User"
        $passwords[$User] = [Net.NetworkCredential]::new('', $typed).Password
    }
    $passwords[$User]
}

function Expand-Account([string] $User) {
    # Neither icacls nor Task Scheduler takes .\ for this machine's name.
    $User -replace '^\.\\', "$env:COMPUTERNAME\"
}

function Grant-Folder([string] $User) {
    $User = Expand-Account $User
    $logs = [IO.Directory]::CreateDirectory([IO.Path]::Combine($folder, 'logs')).FullName
    if ($User -like 'S-1-*') { $User = "*$User" }
    foreach ($grant in @($folder, 'RX'), @($logs, 'M')) {
        $null = icacls $grant[0] /grant "${User}:(OI)(CI)$($grant[1])"
        if ($LASTEXITCODE) { throw "$User could not be given rights to $($grant[0])." }
    }
}

function Register-Definition([xml] $Definition) {
    # The project may have been moved since the file was written.
    $exec = $Definition.Task.Actions.Exec
    $exec.Arguments = $exec.Arguments.Replace($exec.WorkingDirectory.TrimEnd('\') + '\', $folder.TrimEnd('\') + '\')
    $exec.WorkingDirectory = $folder

    $uri = $Definition.Task.RegistrationInfo.URI
    $cut = $uri.LastIndexOf('\') + 1
    $place = @{ TaskPath = $uri.Substring(0, $cut); TaskName = $uri.Substring($cut) }
    $earlier = Get-ScheduledTask @place -ErrorAction SilentlyContinue
    $other = if ($earlier) { "$($earlier.Actions[0].WorkingDirectory)" }
    if ($other -and $other -ne $folder -and [IO.File]::Exists([IO.Path]::Combine($other, 'bcdesk.toml'))) {
        throw "The task $uri belongs to the project in $other. Remove that project's tasks, or give this one another name."
    }

    $principal = $Definition.Task.Principals.Principal
    $user = Expand-Account $principal.UserId
    if (-not $user) { $user = "$env:USERDOMAIN\$env:USERNAME" }
    $logon = @{}
    # A group managed service account is named in the XML alone: Windows keeps its password.
    if ($principal.LogonType -eq 'Password' -and -not $user.EndsWith('$')) {
        $logon = @{ User = $user; Password = Get-Password $user }
    }
    if ($earlier.State -eq 'Disabled' -and $earlier.Description -notlike '*Switched off in the project.') {
        $Definition.Task.Settings.Enabled = 'false'
    }
    $task = Register-ScheduledTask @place @logon -Xml $Definition.OuterXml -Force
    if ($user -ne $script:granted) { Grant-Folder $user }
    $script:granted = $user
    $task
}

function Register-All {
    $listed = [IO.File]::ReadAllText([IO.Path]::Combine($folder, 'tasks', 'bundle.json')) | ConvertFrom-Json
    $kept = foreach ($file in @($listed.files.PSObject.Properties.Name) -like '*.xml') {
        $task = Register-Definition ([IO.File]::ReadAllText([IO.Path]::Combine($folder, $file)))
        $task.TaskPath + $task.TaskName
    }
    Get-OwnTask | Where-Object { $kept -notcontains $_.TaskPath + $_.TaskName } | Unregister-ScheduledTask -Confirm:$false
}

function Invoke-Once([string] $Xml, [int] $Seconds) {
    $task = Register-Definition $Xml
    try {
        $task | Start-ScheduledTask
        $watch = [Diagnostics.Stopwatch]::StartNew()
        do {
            Start-Sleep -Milliseconds 250
            $result = ($task | Get-ScheduledTaskInfo).LastTaskResult
            # 0x41301 is running. 0x41303 has not run yet and 0x41325 is queued, and neither should last.
            $patience = if ($result -eq 0x41301) { $Seconds } elseif ($result -in 0x41303, 0x41325) { 30 } else { 0 }
        } while ($watch.Elapsed.TotalSeconds -lt $patience)
        $result
    } finally {
        $task | Unregister-ScheduledTask -Confirm:$false
    }
}

function Format-Time($Time) {
    # A task that has never run gives a day in 1999.
    if ($Time -and $Time.Year -gt 2000) { $Time.ToString('s') } else { '' }
}

function Get-Status {
    Get-OwnTask | ForEach-Object {
        $info = $_ | Get-ScheduledTaskInfo
        @{
            id = $_.TaskName; state = "$($_.State)".ToLowerInvariant(); account = "$($_.Principal.UserId)"
            last_run = Format-Time $info.LastRunTime; next_run = Format-Time $info.NextRunTime
            result = [long] $info.LastTaskResult; description = "$($_.Description)"
        }
    }
}

function Invoke-Request {
    $answer = @{}
    $named = Get-OwnTask | Where-Object { $request.ids -contains $_.TaskName }
    $null = switch ($request.action) {
        'register' { Register-All }
        'grant' { Grant-Folder $request.account }
        'remove' { Get-OwnTask | Unregister-ScheduledTask -Confirm:$false }
        'run' { $named | ForEach-Object { $_ | Start-ScheduledTask } }
        'enable' { $named | ForEach-Object { $_ | Enable-ScheduledTask } }
        'disable' { $named | ForEach-Object { $_ | Disable-ScheduledTask } }
        'once' { $answer.result = [long] (Invoke-Once $request.xml $request.seconds) }
    }
    $answer.tasks = @(Get-Status)
    $answer
}

if ($Action -eq 'request') {
    $request = [Console]::In.ReadToEnd() | ConvertFrom-Json
    $folder = "$($request.folder)"
    try {
        $answer = Invoke-Request
    } catch {
        $answer = @{ error = "$($_.Exception.Message) $($_.FullyQualifiedErrorId -replace '^(?!HRESULT).*|,.*')" }
    }
    # As ASCII, which every code page passes on.
    $escape = { param($found) '\u{0:x4}' -f [int] $found.Value[0] }
    [regex]::Replace(($answer | ConvertTo-Json -Depth 4 -Compress), '[^\x20-\x7e]', $escape)
    exit 0
}

$request = $null
$folder = [IO.Path]::GetDirectoryName($PSScriptRoot)
# A task cannot see a mapped drive.
if ($folder -match '^([a-z]):' -and ($share = (Get-PSDrive $Matches[1]).DisplayRoot)) {
    $folder = $share + $folder.Substring(2)
}
try {
    if ($Action -eq 'register') { Register-All } else { Get-OwnTask | Unregister-ScheduledTask -Confirm:$false }
    "This project now has $(@(Get-OwnTask).Count) scheduled tasks."
    if ($Action -eq 'register') { 'Next, in the project''s folder: bcdesk secret, and then bcdesk tasks secrets' }
} catch {
    [Console]::Error.WriteLine("Error: $($_.Exception.Message) If access is denied, use Run as administrator.")
    exit 1
}
