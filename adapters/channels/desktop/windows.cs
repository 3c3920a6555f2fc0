// The calls into user32 that windows.ps1 needs. Windows PowerShell compiles C# 5.
#pragma warning disable 649  // Windows fills these fields, and Add-Type takes a warning for an error
using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Runtime.InteropServices;
using System.Text;

public static class Desktop
{
    public class Window { public string id, title, process; public int x, y, width, height; }

    struct Rect { public int Left, Top, Right, Bottom; }
    struct LastInputInfo { public uint Size, Tick; }
    struct MouseInput { public int X, Y; public uint Data, Flags, Time; public IntPtr Extra; }
    struct KeyInput { public ushort Key, Scan; public uint Flags, Time; public IntPtr Extra; }
    [StructLayout(LayoutKind.Explicit)]
    struct Either { [FieldOffset(0)] public MouseInput Mouse; [FieldOffset(0)] public KeyInput Key; }
    struct Input { public uint Kind; public Either Data; }
    delegate bool Visitor(IntPtr window, IntPtr unused);

    const uint Extended = 1, KeyUp = 2, Unicode = 4, LeftDown = 2, LeftUp = 4;
    const int Restore = 9, RightArrow = 0x27;

    [DllImport("user32")] public static extern bool SetProcessDPIAware();
    [DllImport("user32")] public static extern uint GetClipboardSequenceNumber();
    [DllImport("user32")] public static extern bool PrintWindow(IntPtr window, IntPtr canvas, uint flags);
    [DllImport("user32")] static extern bool EnumWindows(Visitor visit, IntPtr unused);
    [DllImport("user32")] static extern bool IsWindowVisible(IntPtr window);
    [DllImport("user32")] static extern bool IsIconic(IntPtr window);
    [DllImport("user32")] static extern bool ShowWindow(IntPtr window, int how);
    [DllImport("user32")] static extern bool GetWindowRect(IntPtr window, out Rect rect);
    [DllImport("user32")] static extern uint GetWindowThreadProcessId(IntPtr window, out int pid);
    [DllImport("user32")] static extern IntPtr GetForegroundWindow();
    [DllImport("user32")] static extern bool SetForegroundWindow(IntPtr window);
    [DllImport("user32")] static extern bool SetCursorPos(int x, int y);
    [DllImport("user32")] static extern bool GetLastInputInfo(ref LastInputInfo info);
    [DllImport("user32")] static extern uint SendInput(uint count, Input[] inputs, int size);
    [DllImport("user32", CharSet = CharSet.Unicode)]
    static extern int GetWindowText(IntPtr window, StringBuilder text, int limit);

    public static Window[] Windows()
    {
        var found = new List<Window>();
        EnumWindows((handle, unused) =>
        {
            Window window = IsWindowVisible(handle) ? Describe(handle) : null;
            if (window != null && window.title != "") found.Add(window);
            return true;
        }, IntPtr.Zero);
        return found.ToArray();
    }

    public static Window Describe(IntPtr handle)
    {
        var title = new StringBuilder(1024);
        Rect rect;
        int pid;
        GetWindowText(handle, title, title.Capacity);
        GetWindowRect(handle, out rect);
        GetWindowThreadProcessId(handle, out pid);
        string process;
        try { process = Process.GetProcessById(pid).ProcessName; } catch (ArgumentException) { process = ""; }
        return new Window
        {
            id = handle.ToInt64().ToString(), title = title.ToString(), process = process,
            x = rect.Left, y = rect.Top, width = rect.Right - rect.Left, height = rect.Bottom - rect.Top,
        };
    }

    public static string Foreground()
    {
        IntPtr handle = GetForegroundWindow();
        return handle == IntPtr.Zero ? null : handle.ToInt64().ToString();
    }

    public static double? LastInput()
    {
        var info = new LastInputInfo { Size = 8 };
        double now = DateTimeOffset.UtcNow.ToUnixTimeMilliseconds();
        if (!GetLastInputInfo(ref info)) return null;
        return (now - unchecked((uint)Environment.TickCount - info.Tick)) / 1000;
    }

    public static void Focus(IntPtr handle)
    {
        if (IsIconic(handle)) ShowWindow(handle, Restore);
        // Windows gives the foreground away only to the process that sent the last input; an empty one will do.
        Send(Mouse(0));
        SetForegroundWindow(handle);
    }

    public static void Click(int x, int y)
    {
        SetCursorPos(x, y);
        Send(Mouse(LeftDown), Mouse(LeftUp));
    }

    public static void Press(int[] chord)
    {
        var inputs = new List<Input>();
        foreach (int key in chord)
        {
            uint flags = key == RightArrow ? Extended : 0;
            inputs.InsertRange(inputs.Count / 2, new[] { Key(key, 0, flags), Key(key, 0, flags | KeyUp) });
        }
        Send(inputs.ToArray());
    }

    public static void Type(string text)
    {
        foreach (char unit in text) Send(Key(0, unit, Unicode), Key(0, unit, Unicode | KeyUp));
    }

    static Input Mouse(uint flags)
    {
        return new Input { Kind = 0, Data = new Either { Mouse = new MouseInput { Flags = flags } } };
    }

    static Input Key(int key, int scan, uint flags)
    {
        var stroke = new KeyInput { Key = (ushort)key, Scan = (ushort)scan, Flags = flags };
        return new Input { Kind = 1, Data = new Either { Key = stroke } };
    }

    static void Send(params Input[] inputs)
    {
        if (SendInput((uint)inputs.Length, inputs, Marshal.SizeOf(typeof(Input))) != inputs.Length)
            throw new InvalidOperationException("input is blocked");
    }
}
