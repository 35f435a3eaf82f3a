// When the focused control leaves the page, the focus goes to the nearest region that held it.
// It never goes to another control, which the next key would press.
export function keepFocus() {
  let path = []; // from the focused element outwards
  addEventListener("focusin", (event) => (path = event.composedPath()));
  new MutationObserver(() => {
    if (path[0]?.isConnected !== false || document.activeElement !== document.body) return;
    path.find((node) => node.isConnected && node.matches?.("[tabindex]"))?.focus({ preventScroll: true });
  }).observe(document.body, { childList: true, subtree: true });
}
