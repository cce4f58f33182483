#Requires -Version 5.1
# Runs a job's script so that any error, or a program's non-zero exit code, fails the job.
# The script is a file of its own, so it may begin with `param` or `using`, and keeps its line numbers.
$ErrorActionPreference = 'Stop'
if ($PSVersionTable.PSEdition -ne 'Desktop' -and [version]($PSVersionTable.PSVersion -replace '-.*') -lt '7.4') {
    [Console]::Error.WriteLine("This pwsh is version $($PSVersionTable.PSVersion). Jobs need 7.4 or later.")
    exit 1
}
$PSNativeCommandUseErrorActionPreference = $true
$ProgressPreference = 'SilentlyContinue'
$OutputEncoding = [Console]::OutputEncoding = [Text.UTF8Encoding]::new($false)
$env:PSModulePath = $PSScriptRoot + [IO.Path]::PathSeparator + $env:PSModulePath

$QueueConsoleJob = @{ Script = $args[0]; ExitCode = 0; Failure = $null; FailedProgramsCode = 0; SettingCode = $false }

# Windows PowerShell 5.1 goes on after a program that fails. But it puts the code in $LASTEXITCODE, and if that
# variable refuses the value, the program's statement ends with an error, as it does in pwsh.
if ($PSVersionTable.PSEdition -eq 'Desktop') {
    $global:LASTEXITCODE = 0
    (Get-Variable LASTEXITCODE -Scope Global).Attributes.Add([ValidateScript]::new({
        $stops = $PSNativeCommandUseErrorActionPreference -and $ErrorActionPreference -eq 'Stop'
        if (-not ($_ -and $stops) -or $QueueConsoleJob.SettingCode) { return $true }
        if ([Environment]::StackTrace -notmatch 'NativeCommandProcessor') { return $true }  # a script's `exit`
        $QueueConsoleJob.SettingCode = $true
        $global:LASTEXITCODE = $QueueConsoleJob.FailedProgramsCode = $_  # for a `catch` in the script
        $QueueConsoleJob.SettingCode = $false
        $false
    }))
}

# PowerShell holds objects back to size their table, and `exit` discards them. So the pipeline must end first.
& {
    try {
        & $QueueConsoleJob.Script
        if (-not $?) { $QueueConsoleJob.ExitCode = $LASTEXITCODE }
    }
    catch { $QueueConsoleJob.Failure = $_ }
} | Out-Default

# The exit code, if the error is that of a program that failed.
function Get-QueueConsoleCode($Exception) {
    if ($Exception.GetType().Name -eq 'NativeCommandExitException') { return $Exception.ExitCode }
    if ($Exception -is [Management.Automation.ApplicationFailedException] -and
        $Exception.InnerException -is [Management.Automation.ValidationMetadataException]) {
        $QueueConsoleJob.FailedProgramsCode
    }
}

# An error that leaves statements undone must not pass for one of the job's success codes: see end_mark.py.
function Test-QueueConsoleEnd($Failure) {
    if (-not $Failure) { return $true }
    if (-not (Get-QueueConsoleCode $Failure.Exception)) { return $false }
    $script = [Management.Automation.Language.Parser]::ParseFile($QueueConsoleJob.Script, [ref]$null, [ref]$null)
    $last, $place = $script.EndBlock.Statements[-1], $Failure.InvocationInfo
    $last -is [Management.Automation.Language.PipelineBaseAst] -and $place.ScriptName -eq $QueueConsoleJob.Script -and
        $place.ScriptLineNumber -eq $last.Extent.StartLineNumber -and $place.OffsetInLine -eq $last.Extent.StartColumnNumber
}
if ($env:QUEUECONSOLE_END_MARK -and (Test-QueueConsoleEnd $QueueConsoleJob.Failure)) {
    [IO.File]::WriteAllText($env:QUEUECONSOLE_END_MARK, '')
}

if ($failure = $QueueConsoleJob.Failure) {
    $code, $message = (Get-QueueConsoleCode $failure.Exception), ($failure | Out-String).Trim()
    if ($code -and $PSVersionTable.PSEdition -eq 'Desktop') {
        $message = "A program ended with exit code $code.`n$($failure.InvocationInfo.PositionMessage)"
    }
    [Console]::Error.WriteLine($message)
    if ($code) { exit $code }
    exit 1
}
exit $QueueConsoleJob.ExitCode
