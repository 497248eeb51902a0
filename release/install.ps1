# Downloads fable, checks it, and installs it into ~\.local\bin.
# --agent adds fable-agent. Other arguments go to `fable install`.
& {
    $ErrorActionPreference = 'Stop'
    $ProgressPreference = 'SilentlyContinue'
    $address = '@ADDRESS@'
    if ($address.StartsWith('@')) { throw 'this is the template; use the install.ps1 of a release' }

    # Windows on Arm runs the x86-64 build.
    $target, $ending = 'x86_64-pc-windows-gnu', '.exe'
    if ($env:OS -ne 'Windows_NT') {
        $processor = (uname -m) -replace 'arm64', 'aarch64'
        $target, $ending = $(if ($IsMacOS) { "$processor-apple-darwin" } else { "$processor-unknown-linux-gnu" }), ''
    }
    $archive = "fable-$target.tar.gz"
    $root = if ($env:FABLE_INSTALL_ROOT) { $env:FABLE_INSTALL_ROOT } else { Join-Path $HOME '.local' }
    $bin = Join-Path $root 'bin'
    $names = @('fable')
    if ($args -contains '--agent' -or (Test-Path -LiteralPath (Join-Path $bin "fable-agent$ending"))) { $names += 'fable-agent' }
    $options = @($args | Where-Object { $_ -ne '--agent' })

    $work = (New-Item -ItemType Directory (Join-Path ([IO.Path]::GetTempPath()) ([guid]::NewGuid()))).FullName
    try {
        foreach ($name in 'SHA256SUMS', $archive) {
            Invoke-WebRequest -UseBasicParsing "$address/$name" -OutFile (Join-Path $work $name)
        }
        $found = (Get-FileHash -Algorithm SHA256 -LiteralPath (Join-Path $work $archive)).Hash
        if ((Get-Content -LiteralPath (Join-Path $work 'SHA256SUMS')) -notcontains "$found  $archive") {
            throw "$archive does not match its checksum; nothing was changed"
        }
        # Git's tar would take the colon of a full path for a host's.
        Push-Location -LiteralPath $work
        tar -xzf $archive
        Pop-Location
        if ($LASTEXITCODE) { throw "cannot unpack $archive; nothing was changed" }
        $unpacked = Join-Path $work "fable-$target/bin"
        if ($options -contains '--dry-run') { return & (Join-Path $unpacked "fable$ending") install @options }

        $null = New-Item -ItemType Directory -Force $bin
        foreach ($name in $names) {
            $place = Join-Path $bin "$name$ending"
            Copy-Item -LiteralPath (Join-Path $unpacked "$name$ending") "$place.new" -Force
            # A program that is running can be renamed, but not replaced.
            if (Test-Path -LiteralPath $place) { Move-Item -LiteralPath $place "$place.replaced-$PID" }
            Move-Item -LiteralPath "$place.new" $place
            Get-ChildItem -LiteralPath $bin -Filter "$name$ending.replaced-*" | Remove-Item -ErrorAction SilentlyContinue
        }
    } finally {
        Remove-Item -LiteralPath $work -Recurse -Force
    }

    $fable = Join-Path $bin "fable$ending"
    & $fable install --on @options
    if ($LASTEXITCODE) { throw 'fable install failed; see its message above' }
    & $fable status
    if ($LASTEXITCODE) { throw 'fable is installed, but fable status found a problem' }
    if (($env:PATH -split [IO.Path]::PathSeparator) -notcontains $bin) {
        Write-Host "$bin is not on your PATH. The hook works without it; to type fable yourself, add it there."
    }
} @args
