// A take is the only copy of its sound, so the browser stores it until the server has it.

import { Unreached, address, saveAs } from "../api.js";
import { element } from "../dom.js";
import { announce, onProject, project } from "../store.js";
import { addClips } from "./upload.js";

const list = document.querySelector("#unsent");
const shelf = openShelf();

/** `classId` is null for the background. */
export async function sendTake(file, classId) {
  const { name } = file;
  const url = address("unsent", { file: project.file_id, class_id: classId, name, id: crypto.randomUUID() });
  await (await shelf).put(new URL(url, location.href).href, new Response(file));
  await sendAll();
}

/** Where the browser stores nothing, as in some private windows, takes last as long as the page. */
async function openShelf() {
  try {
    return await caches.open("unsent-takes");
  } catch {
    const takes = new Map();
    return {
      put: (url, take) => takes.set(url, take),
      keys: () => [...takes.keys()].map((url) => ({ url })),
      match: (url) => takes.get(url).clone(),
      delete: (url) => takes.delete(url),
    };
  }
}

/** The lock keeps two tabs from both sending a take. */
function sendAll() {
  return navigator.locks?.request("unsent-takes", async () => {
    const [takes, rows] = [await shelf, []];
    for (const { url } of await takes.keys()) {
      const { file, class_id, name } = Object.fromEntries(new URL(url).searchParams);
      if (file !== project.file_id) continue; // another classifier was served at this address
      const take = new File([await (await takes.match(url)).blob()], name);
      try {
        const [problem] = await addClips([{ files: [take], class_id }]);
        if (problem) announce(problem); // it is silent
        await takes.delete(url);
      } catch (error) {
        rows.push(row(take, error, async () => (await takes.delete(url)) && sendAll()));
      }
    }
    list.replaceChildren(...rows);
  });
}

function row(take, error, discard) {
  const fate =
    error instanceof Unreached ? "It will be added when the server is back." : `(${error.message})`;
  return element(
    "div",
    { className: "notice row" },
    element(
      "span",
      { className: "grow" },
      `“${take.name}” is not saved yet; this browser is keeping it. ${fate}`,
    ),
    element("button", { onclick: () => saveAs(take, take.name) }, "Download it"),
    element("button", { className: "once", onclick: discard }, "Discard it"),
  );
}

onProject(() => project.read_only || sendAll());
