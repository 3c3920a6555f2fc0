// A swipe turns the mouse wheel at the place where it began.

const ROWS_PER_NOTCH = 3; // as far as the panel scrolls for one, so the text keeps up with the finger

export function scrollOnSwipe(terminal) {
  const screen = terminal.element.querySelector(".xterm-screen");
  let start;
  let notchesSent;

  screen.addEventListener("touchstart", ({ touches }) => {
    start = { clientX: touches[0].clientX, clientY: touches[0].clientY };
    notchesSent = 0;
  });

  screen.addEventListener("touchmove", ({ touches }) => {
    if (touches.length > 1) return; // a pinch zooms
    const notchHeight = (ROWS_PER_NOTCH * screen.clientHeight) / terminal.rows;
    const notches = Math.round((start.clientY - touches[0].clientY) / notchHeight);
    while (notchesSent !== notches) {
      const deltaY = Math.sign(notches - notchesSent);
      const wheel = { ...start, deltaY, deltaMode: WheelEvent.DOM_DELTA_LINE, bubbles: true };
      screen.dispatchEvent(new WheelEvent("wheel", wheel));
      notchesSent += deltaY;
    }
  });
}
