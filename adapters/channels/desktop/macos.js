// The macOS half of scripted.py: one JSON request on standard input, one JSON reply.
// A window's id is "PID:NUMBER", where NUMBER is the window server's.
ObjC.import("AppKit");
ObjC.import("ApplicationServices");

const ON_SCREEN_WITHOUT_DESKTOP = 1 | 16;
const HID_STATE = 1, ANY_INPUT = 0xffffffff, HID_TAP = 0, MOUSE_DOWN = 1, MOUSE_UP = 2;

const events = () => Application("System Events");
const board = () => $.NSPasteboard.generalPasteboard;

// Front to back. Other layers hold menus and the Dock.
function onScreen() {
  const all = ObjC.deepUnwrap(ObjC.castRefToObject($.CGWindowListCopyWindowInfo(ON_SCREEN_WITHOUT_DESKTOP, 0)));
  return all.filter((info) => info.kCGWindowLayer === 0);
}

const idOf = (info) => `${info.kCGWindowOwnerPID}:${info.kCGWindowNumber}`;
const processOf = (pid) => events().processes.whose({ unixId: pid })[0];

// System Events does not know window numbers, so the two views are joined by place and size.
function elementOf(info) {
  const box = info.kCGWindowBounds, place = [box.X, box.Y, box.Width, box.Height].join();
  return processOf(info.kCGWindowOwnerPID).windows().find((w) => [...w.position(), ...w.size()].join() === place);
}

function infoOf(id) {
  const info = onScreen().find((candidate) => idOf(candidate) === id);
  if (!info) throw new Error("the window is gone");
  return info;
}

function orElse(read, fallback) {
  try {
    return read();
  } catch (error) {
    return fallback;
  }
}

const actions = {
  check() {
    if (!$.AXIsProcessTrusted()) throw new Error("no Accessibility permission");
  },
  windows: () =>
    onScreen().map((info) => ({
      id: idOf(info),
      // The window server tells titles only to programs that may record the screen.
      title: info.kCGWindowName || orElse(() => elementOf(info).name(), "") || "",
      process: info.kCGWindowOwnerName || "",
      x: Math.round(info.kCGWindowBounds.X),
      y: Math.round(info.kCGWindowBounds.Y),
      width: Math.round(info.kCGWindowBounds.Width),
      height: Math.round(info.kCGWindowBounds.Height),
    })),
  attention() {
    const pid = $.NSWorkspace.sharedWorkspace.frontmostApplication.processIdentifier;
    const front = onScreen().find((info) => info.kCGWindowOwnerPID === pid);
    const now = Date.now() / 1000;
    const lastInput = orElse(() => now - $.CGEventSourceSecondsSinceLastEventType(HID_STATE, ANY_INPUT), null);
    return { foreground: front ? idOf(front) : null, last_input: lastInput };
  },
  focus({ window }) {
    const info = infoOf(window);
    processOf(info.kCGWindowOwnerPID).frontmost = true;
    elementOf(info).actions["AXRaise"].perform();
  },
  click({ x, y }) {
    for (const kind of [MOUSE_DOWN, MOUSE_UP]) {
      $.CGEventPost(HID_TAP, $.CGEventCreateMouseEvent(null, kind, { x, y }, 0));
      delay(0.03);
    }
  },
  press({ keys }) {
    for (const { letter, code, using } of keys) {
      if (letter) events().keystroke(letter, { using });
      else events().keyCode(code, { using });
    }
  },
  type({ text }) {
    events().keystroke(text);
  },
  readClipboard: () => ObjC.unwrap(board().stringForType($.NSPasteboardTypeString)),
  writeClipboard({ text }) {
    board().clearContents;
    board().setStringForType($(text), $.NSPasteboardTypeString);
  },
  clipboardStamp: () => board().changeCount,
  saveClipboard: () =>
    (ObjC.deepUnwrap(board().types) || [])
      .map((kind) => ({ kind, data: board().dataForType(kind) }))
      .filter(({ data }) => !data.isNil())
      .map(({ kind, data }) => ({ kind, base64: ObjC.unwrap(data.base64EncodedStringWithOptions(0)) })),
  restoreClipboard({ saved }) {
    board().clearContents;
    for (const { kind, base64 } of saved) {
      board().setDataForType($.NSData.alloc.initWithBase64EncodedStringOptions(base64, 0), kind);
    }
  },
  capture({ window, file }) {
    const argv = ["-x", "-o", "-l", String(infoOf(window).kCGWindowNumber), file];
    const task = $.NSTask.launchedTaskWithLaunchPathArguments("/usr/sbin/screencapture", $(argv));
    task.waitUntilExit;
    if (task.terminationStatus !== 0) throw new Error("screencapture failed");
  },
  accessibleText: ({ window }) =>
    elementOf(infoOf(window))
      .entireContents()
      .map((element) => orElse(() => (element.role() === "AXStaticText" ? element.value() : ""), ""))
      .filter(Boolean)
      .join("\n"),
};

function run() {
  const input = $.NSFileHandle.fileHandleWithStandardInput.readDataToEndOfFile;
  const request = JSON.parse(ObjC.unwrap($.NSString.alloc.initWithDataEncoding(input, $.NSUTF8StringEncoding)));
  const result = actions[request.action](request);
  return JSON.stringify({ result: result === undefined ? null : result });
}
