// Shows the screen on which an admin manages collections and keys.

import { state } from "../state/store.js";
import { Message, html } from "../ui.js";
import { Collections } from "./collections.js";
import { Keys } from "./keys.js";

export const isAdmin = () => state.info?.caller.role === "admin";

export const Admin = () => (isAdmin()
  ? html`<div id="admin" class="page" tabindex="-1"><${Collections} /><${Keys} /></div>`
  : html`<${Message} title="This needs an admin's key">Your key can't manage collections or keys.<//>`);
