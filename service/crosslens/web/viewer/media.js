// Shows the picture or the video, in a format that the browser supports.

import { pictureUrl } from "../state/api.js";
import { state } from "../state/store.js";
import { html, useState } from "../ui.js";
import { clock } from "../words.js";

const BROWSERS_SHOW = /^image\/(jpeg|png|webp|gif|bmp)$/, LARGEST_FILE = 20e6, LARGEST_PREVIEW = 4096;
const OFFLINE = "The file can't be read just now, so this is its thumbnail. Its folder may be offline.";

export function Picture({ image: { id, name, file }, isZoomed, onTrouble }) {
  const [loaded, setLoaded] = useState(false), [failures, setFailures] = useState(0);
  const preview = pictureUrl(id, "preview", isZoomed ? { size: LARGEST_PREVIEW } : {});
  const isPlain = BROWSERS_SHOW.test(file.type) && file.size < LARGEST_FILE;
  const source = (isPlain ? [pictureUrl(id, "file"), preview] : [preview])[failures];
  function onError() {
    setFailures(failures + 1);
    if (source === preview) onTrouble(state.trouble ?? OFFLINE);
  }
  return html`
    ${!(loaded && source) && html`<img class="stand-in" alt="" src=${pictureUrl(id, "thumbnail")} draggable=${false} />`}
    ${source && html`<img id="photo" alt=${name} src=${source} draggable=${false} onLoad=${() => setLoaded(true)} onError=${onError} />`}`;
}

export function Video({ image: { id, name, file }, at, player, onTrouble, onMoment }) {
  const [fails, setFails] = useState(false), [hasFrame, setHasFrame] = useState(true), frame = pictureUrl(id, "preview", { at });
  function fail() {
    setFails(true);
    onTrouble(`This browser can't play this video's format or codec (${file.type.replace(/^video\/(x-)?/, "")}). `
      + `This is its frame at ${clock(at)}. Download it to watch it in another player.`);
  }
  function onNoFrame() {
    setHasFrame(false);
    onTrouble(state.trouble ?? OFFLINE);
  }
  const noteMoment = ({ target }) => onMoment(target.paused && Math.abs(target.currentTime - at) < 0.3);
  if (fails) return html`<img id="photo" alt=${name} src=${hasFrame ? frame : pictureUrl(id, "thumbnail")} onError=${onNoFrame} />`;
  // If the browser can decode only the sound, the video loads but has no size.
  return html`
    <video id="photo" ref=${player} key=${at} controls playsinline preload="auto" aria-label=${name} src=${`${pictureUrl(id, "file")}#t=${at}`}
      onError=${fail} onLoadedMetadata=${({ target }) => target.videoWidth || fail()} onPlay=${noteMoment} onSeeked=${noteMoment} />`;
}
