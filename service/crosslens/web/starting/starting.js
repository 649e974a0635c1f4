// Keeps the page of a starting server up to date, and opens the real page once the server is ready.

const SILENT = "The server doesn't answer. If it has stopped, its log says why.";

/** Shows the server's progress, and tells whether it is ready. */
async function update() {
  const response = await fetch(location.href, { cache: "no-store", signal: AbortSignal.timeout(10_000) });
  if (response.status < 500) return true;
  if (!response.headers.has("X-Crosslens-Starting")) throw new Error("A proxy answered.");
  const main = new DOMParser().parseFromString(await response.text(), "text/html").querySelector("main");
  const shown = document.querySelector("main");
  if (!shown.isEqualNode(main)) shown.replaceWith(main); // Replacing it would drop a selection.
  return false;
}

function showSilence() {
  document.querySelector("#sentence").textContent = SILENT;
}

do await new Promise((resolve) => setTimeout(resolve, 1000));
while (!(await update().catch(showSilence)));
location.reload();
