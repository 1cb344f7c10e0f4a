// Requests to the server. A refusal becomes an error with the server's message.

import { update } from "./store.js";

export async function request(path, options) {
  const response = await fetch(`api/${path}`, options).catch(() => null);
  update({ offline: !response || response.status === 403 });
  if (!response) throw new Error("The server has ended. Run the same command again to go on from your saved work.");
  if (!response.ok) throw new Error((await response.json().catch(() => ({}))).problem ?? response.statusText);
  return response;
}

export const get = async (path) => (await request(path)).json();

export async function post(path, fields) {
  const headers = { "Content-Type": "application/json" };
  return (await request(path, { method: "POST", headers, body: JSON.stringify(fields) })).json();
}
