// When the control that has the focus is taken away, the nearest part of the page around it gets the focus.

export function keepFocus(root) {
  let trail = [];
  root.addEventListener("focusin", (event) => (trail = event.composedPath().filter((node) => node instanceof Element)));
  new MutationObserver(() => {
    if (document.activeElement !== document.body || trail[0]?.isConnected !== false) return;
    const home = trail.find((node) => node.isConnected && node.getAttribute("tabindex") === "-1");
    (home ?? root.querySelector("main")).focus({ preventScroll: true });
  }).observe(root, { childList: true, subtree: true });
}
