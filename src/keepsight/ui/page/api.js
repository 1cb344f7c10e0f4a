// Requests to the server. A refusal becomes an error with the server's message.

import { update } from "./store.js";

const ENDED = "The server has ended. Your work is saved: run the same command again, and open the address that it prints.";

// Firefox fails the requests of a page that is being reloaded, which says nothing of the server.
let isLeaving = false;
addEventListener("beforeunload", () => (isLeaving = true));

export async function request(path, options) {
  const response = await fetch(`api/${path}`, options).catch(() => (isLeaving ? new Promise(() => {}) : null));
  const offline = !response || response.status === 403; // a server that was started again has a new secret
  update({ offline });
  if (offline) throw new Error(ENDED);
  if (!response.ok) throw new Error((await response.json().catch(() => ({}))).problem ?? response.statusText);
  return response;
}

export const get = async (path) => (await request(path)).json();

export async function post(path, fields) {
  const headers = { "Content-Type": "application/json" };
  return (await request(path, { method: "POST", headers, body: JSON.stringify(fields) })).json();
}
