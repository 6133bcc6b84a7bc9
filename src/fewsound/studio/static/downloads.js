// The Download tab: the classifier, its ONNX export and the report.

import { download } from "./api.js";
import { attempt, partsOf, withoutSuffix } from "./dom.js";
import { onProject, project } from "./store.js";

const section = document.querySelector("#download");

for (const card of section.querySelectorAll("[data-path]")) {
  const { button, error } = partsOf(card);
  const fileName = () => withoutSuffix(project.file) + card.dataset.suffix;
  button.onclick = async () => {
    button.disabled = true;
    await attempt(error, () => download(card.dataset.path, fileName()));
    button.disabled = false;
  };
  onProject(() => card.querySelectorAll("var").forEach((place) => (place.textContent = fileName())));
}
