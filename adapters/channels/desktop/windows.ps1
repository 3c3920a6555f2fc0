# The Windows half of scripted.py: one JSON request on standard input, one JSON reply.
$ErrorActionPreference = 'Stop'
[Console]::OutputEncoding = New-Object Text.UTF8Encoding $false
$request = [Console]::In.ReadToEnd() | ConvertFrom-Json

Add-Type -Path (Join-Path $PSScriptRoot 'windows.cs')
Add-Type -AssemblyName System.Windows.Forms, System.Drawing
# Otherwise places and sizes are scaled on a dense screen, and clicks miss.
[void][Desktop]::SetProcessDPIAware()
$clipboard = [Windows.Forms.Clipboard]
$handle = [IntPtr][long]$request.window
$result = $null

switch ($request.action) {
    'check' { if (-not [Environment]::UserInteractive) { throw 'this session has no desktop' } }
    'windows' { $result = [Desktop]::Windows() }
    'attention' { $result = @{ foreground = [Desktop]::Foreground(); last_input = [Desktop]::LastInput() } }
    'focus' { [Desktop]::Focus($handle) }
    'click' { [Desktop]::Click($request.x, $request.y) }
    'press' { foreach ($chord in $request.keys) { [Desktop]::Press([int[]]$chord) } }
    'type' { [Desktop]::Type($request.text) }
    'readClipboard' { $result = $clipboard::GetText() }
    'writeClipboard' { $clipboard::SetDataObject([string]$request.text, $true, 10, 100) }
    'clipboardStamp' { $result = [Desktop]::GetClipboardSequenceNumber() }
    'saveClipboard' {
        $result = @{ text = $clipboard::GetText(); files = @($clipboard::GetFileDropList()) }
        if ($clipboard::ContainsImage()) {
            $stream = New-Object IO.MemoryStream
            $clipboard::GetImage().Save($stream, [Drawing.Imaging.ImageFormat]::Png)
            $result.image = [Convert]::ToBase64String($stream.ToArray())
        }
    }
    'restoreClipboard' {
        $saved = $request.saved
        $data = New-Object Windows.Forms.DataObject
        if ($saved.text) { $data.SetText($saved.text) }
        if ($saved.files) { $data.SetData([Windows.Forms.DataFormats]::FileDrop, [string[]]$saved.files) }
        if ($saved.image) {
            $data.SetImage([Drawing.Image]::FromStream([IO.MemoryStream][Convert]::FromBase64String($saved.image)))
        }
        $clipboard::SetDataObject($data, $true, 10, 100)
    }
    'capture' {
        $window = [Desktop]::Describe($handle)
        $picture = New-Object Drawing.Bitmap $window.width, $window.height
        $canvas = [Drawing.Graphics]::FromImage($picture)
        # 2 asks for the full content, which a browser draws outside the window's own surface.
        $drawn = [Desktop]::PrintWindow($handle, $canvas.GetHdc(), 2)
        $canvas.ReleaseHdc()
        if (-not $drawn) { throw 'the window cannot be drawn' }
        $picture.Save($request.file, [Drawing.Imaging.ImageFormat]::Png)
    }
    'accessibleText' {
        Add-Type -AssemblyName UIAutomationClient, UIAutomationTypes
        $element = [Windows.Automation.AutomationElement]
        $isText = New-Object Windows.Automation.PropertyCondition $element::ControlTypeProperty,
            ([Windows.Automation.ControlType]::Text)
        $texts = $element::FromHandle($handle).FindAll([Windows.Automation.TreeScope]::Descendants, $isText)
        $result = @($texts | ForEach-Object { $_.Current.Name }) -join "`n"
    }
    default { throw "unknown action $($request.action)" }
}
ConvertTo-Json @{ result = $result } -Compress -Depth 5
