# PowerShell jobs load this module on first use. It acts with the run's own token.

function Invoke-QueueConsole([string[]] $Arguments) {
    $PSNativeCommandUseErrorActionPreference = $false
    # Not through queueconsole.cmd, where cmd.exe would interpret the arguments.
    & $env:QUEUECONSOLE_PYTHON -E -P -m queueconsole @Arguments
    if ($LASTEXITCODE) { throw "queueconsole $($Arguments[0]) failed with exit code $LASTEXITCODE." }
}

function Stop-QCQueue {
    <# .SYNOPSIS
    Stops a queue. With -Wait, returns once its running jobs are done. #>
    param([Parameter(Mandatory)] [string] $Name, [switch] $Wait)
    Invoke-QueueConsole @('queue'; 'stop'; if ($Wait) { '--wait' }; '--'; $Name)
}

function Start-QCQueue {
    <# .SYNOPSIS
    Starts a queue. #>
    param([Parameter(Mandatory)] [string] $Name)
    Invoke-QueueConsole @('queue', 'start', '--', $Name)
}

function Set-QCVariable {
    <# .SYNOPSIS
    Sets one of this run's variables, for the jobs that it triggers. #>
    param([Parameter(Mandatory)] [string] $Name, [Parameter(Mandatory)] [AllowEmptyString()] [string] $Value)
    Invoke-QueueConsole @('set', '--', $Name, $Value)
}

Export-ModuleMember -Function Stop-QCQueue, Start-QCQueue, Set-QCVariable
