# Prints the lines that the OCR engine built into Windows finds, as JSON. "-Picture check" only opens the engine.
param([string]$Picture, [string]$Language)
$ErrorActionPreference = 'Stop'
[Console]::OutputEncoding = New-Object Text.UTF8Encoding $false
trap { [Console]::Error.WriteLine($_.Exception.Message); exit 1 }

Add-Type -AssemblyName System.Runtime.WindowsRuntime
$engines = [Windows.Media.Ocr.OcrEngine, Windows.Foundation, ContentType = WindowsRuntime]
$languages = [Windows.Globalization.Language, Windows.Foundation, ContentType = WindowsRuntime]
$decoders = [Windows.Graphics.Imaging.BitmapDecoder, Windows.Foundation, ContentType = WindowsRuntime]

$engine = if ($Language) { $engines::TryCreateFromLanguage($languages::new($Language)) }
          else { $engines::TryCreateFromUserProfileLanguages() }
if (-not $engine) { throw 'no OCR pack is installed for the language' }
if ($Picture -eq 'check') { exit 0 }

# PowerShell cannot await, or call a generic method by name.
$asTask = [WindowsRuntimeSystemExtensions].GetMethods() | Where-Object {
    $_.Name -eq 'AsTask' -and $_.GetParameters().Count -eq 1 -and
    $_.GetParameters()[0].ParameterType.Name -eq 'IAsyncOperation`1'
} | Select-Object -First 1
function Wait-For($operation, [Type]$kind) { $asTask.MakeGenericMethod($kind).Invoke($null, @($operation)).Result }

$stream = [IO.WindowsRuntimeStreamExtensions]::AsRandomAccessStream([IO.File]::OpenRead($Picture))
$decoder = Wait-For $decoders::CreateAsync($stream) $decoders
$bitmap = Wait-For $decoder.GetSoftwareBitmapAsync() ([Windows.Graphics.Imaging.SoftwareBitmap])
foreach ($line in (Wait-For $engine.RecognizeAsync($bitmap) ([Windows.Media.Ocr.OcrResult])).Lines) {
    $boxes = @($line.Words | ForEach-Object { $_.BoundingRect })
    $across = $boxes | ForEach-Object { $_.X; $_.X + $_.Width } | Measure-Object -Minimum -Maximum
    $down = $boxes | ForEach-Object { $_.Y; $_.Y + $_.Height } | Measure-Object -Minimum -Maximum
    $box = $across.Minimum, $down.Minimum, ($across.Maximum - $across.Minimum), ($down.Maximum - $down.Minimum)
    ConvertTo-Json @{ text = $line.Text; box = $box } -Compress
}
