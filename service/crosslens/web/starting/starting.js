// Keeps the page of a starting server up to date, and opens the real page once the server is ready.

const SILENT = "The server doesn't answer. If it has stopped, its log says why.";

async function update() {
  const response = await fetch(location.href, { cache: "no-store", signal: AbortSignal.timeout(10_000) });
  if (response.ok) return location.reload();
  if (!response.headers.has("X-Crosslens-Starting")) throw new Error("A proxy answered.");
  const main = new DOMParser().parseFromString(await response.text(), "text/html").querySelector("main");
  const shown = document.querySelector("main");
  if (!shown.isEqualNode(main)) shown.replaceWith(main); // Otherwise a selection would be lost.
}

for (;;) {
  await new Promise((resolve) => setTimeout(resolve, 1000));
  await update().catch(() => (document.querySelector("#sentence").textContent = SILENT));
}
