#Requires -Version 7.4
# Runs a job's script so that any error, or a program's non-zero exit code, fails the job.
# The script is a file of its own, so it may begin with `param` or `using`, and keeps its line numbers.
$ErrorActionPreference = 'Stop'
$PSNativeCommandUseErrorActionPreference = $true
$ProgressPreference = 'SilentlyContinue'
[Console]::OutputEncoding = [Text.UTF8Encoding]::new($false)
$env:PSModulePath = $PSScriptRoot + [IO.Path]::PathSeparator + $env:PSModulePath

try {
    & $args[0]
    if (-not $?) { exit $LASTEXITCODE }
}
catch {
    [Console]::Error.WriteLine(($_ | Out-String).Trim())
    if ($_.Exception.GetType().Name -eq 'NativeCommandExitException') { exit $_.Exception.ExitCode }
    exit 1
}
