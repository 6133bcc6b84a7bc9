// Requests to the server. A failure becomes an Error whose message is meant for the user.

export const UNREACHABLE =
  "The server does not answer. Start it again with “fewsound serve”; what you taught is saved.";

/** A path with its query. Null values are left out. */
export function address(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value !== null && value !== undefined);
  return given.length ? `${path}?${new URLSearchParams(given)}` : path;
}

export function get(path) {
  return request(path);
}

/** `body` is a file, a form, or anything that JSON can hold. */
export function post(path, body = {}) {
  if (body instanceof Blob || body instanceof FormData) return request(path, { method: "POST", body });
  const headers = { "Content-Type": "application/json" };
  return request(path, { method: "POST", headers, body: JSON.stringify(body) });
}

/** Browsers hide an answer that comes in the middle of an upload, so the size is checked here too. */
export function checkSize(file, limit) {
  if (file.size > limit)
    throw new Error(`${file.name}: over the limit of ${(limit / 1e6).toLocaleString("en")} MB`);
}

async function request(path, options) {
  const response = await fetch(path, options).catch(() => {
    throw new Error(UNREACHABLE);
  });
  if (response.ok) return response.json();
  const { detail } = await response.json().catch(() => ({}));
  const message = detail ?? `The server failed (${response.status}); its terminal may say why.`;
  throw Object.assign(new Error(message), { status: response.status });
}
