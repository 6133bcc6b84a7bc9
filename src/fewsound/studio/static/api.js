// Requests to the server. A failure becomes an Error whose message is meant for the user.

/** Its message stays true once the server is back. Only the banner speaks of the present. */
export class Unreached extends Error {
  message = "The server could not be reached for that. Try it again.";
}

/** A path with its query. Null values are left out. */
export function address(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value !== null && value !== undefined);
  return given.length ? `${path}?${new URLSearchParams(given)}` : path;
}

export async function get(path) {
  return (await request(path)).json();
}

/** `body` is a file, a form, or anything that JSON can hold. */
export async function post(path, body = {}) {
  const isRaw = body instanceof Blob || body instanceof FormData;
  const content = isRaw
    ? { body }
    : { headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  return (await request(path, { method: "POST", ...content })).json();
}

/** A plain link would fail without a word, or save the error as the file. */
export async function download(path, name) {
  saveAs(await (await request(path)).blob(), name);
}

export function saveAs(blob, name) {
  const link = Object.assign(document.createElement("a"), {
    href: URL.createObjectURL(blob),
    download: name,
  });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** A browser reports an upload that is refused midway, or that it cannot read, as a server that is down. */
export async function checkFile(file, limit) {
  if (file.size > limit)
    throw new Error(`${file.name}: over the limit of ${(limit / 1e6).toLocaleString("en")} MB`);
  try {
    await file.slice(0, 1).arrayBuffer();
  } catch {
    throw new Error(`${file.name}: it cannot be read; it may have been moved or changed`);
  }
}

export async function request(path, options) {
  const response = await fetch(path, options).catch(() => {
    throw new Unreached();
  });
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({}));
  const message = detail ?? `The server failed (${response.status}); its terminal may say why.`;
  throw Object.assign(new Error(message), { status: response.status });
}
