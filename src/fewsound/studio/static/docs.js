// The OpenAPI description as a page, with a way to try each call.

import { get, post } from "./api.js";
import { attempt, element } from "./dom.js";

const main = document.querySelector("main");

/** A paragraph in which `backticks` mark code. */
function prose(text) {
  return element(
    "p",
    {},
    ...text.split("`").map((piece, place) => (place % 2 ? element("code", {}, piece) : piece)),
  );
}

/** A schema as a type that reads like JSON. */
function shape(schema, spec) {
  if (schema.$ref) return shape(spec.components.schemas[schema.$ref.split("/").at(-1)], spec);
  if (schema.anyOf) return schema.anyOf.map((option) => shape(option, spec)).join(" | ");
  if (schema.items) return `[${shape(schema.items, spec)}, …]`;
  if (schema.additionalProperties) return `{name: ${shape(schema.additionalProperties, spec)}, …}`;
  if (!schema.properties) return schema.type;
  return `{${Object.entries(schema.properties)
    .map(([name, field]) => `"${name}": ${shape(field, spec)}`)
    .join(", ")}}`;
}

function trial(path, takesAudio) {
  const [answer, error] = [
    element("pre", { hidden: true }),
    element("p", { className: "error", role: "alert" }),
  ];
  const run = (call) =>
    attempt(error, async () => {
      answer.hidden = true;
      answer.textContent = JSON.stringify(await call(), null, 2);
      answer.hidden = false;
    });
  const input = element("input", {
    type: "file",
    hidden: true,
    onchange: () => run(() => post(path, input.files[0])),
  });
  const onclick = () => (takesAudio ? input.click() : run(() => get(path)));
  const button = element("button", { onclick }, takesAudio ? "Try it with a file" : "Try it");
  return [element("div", {}, button, input), answer, error];
}

function operationCard(path, method, { description, parameters = [], requestBody, responses }, spec) {
  const { 200: success, ...failures } = responses;
  const notes = [
    ...(requestBody ? [`Body: ${requestBody.description}`] : []),
    ...parameters.map(({ name, schema }) => `\`?${name}=${schema.default}\` ${schema.description}`),
    ...Object.entries(failures).map(([status, failure]) => `\`${status}\` ${failure.description}`),
  ];
  const upload = requestBody ? "--data-binary @clip.wav " : "";
  return element(
    "section",
    { className: "card stack" },
    element("h2", {}, `${method.toUpperCase()} ${path}`),
    prose(description),
    element(
      "pre",
      {},
      `curl ${upload}${new URL(`.${path}`, location.href)}\n\n${shape(success.content["application/json"].schema, spec)}`,
    ),
    element("div", { className: "soft small" }, ...notes.map(prose)),
    ...trial(`.${path}`, Boolean(requestBody)),
  );
}

attempt(main.querySelector(".error"), async () => {
  const spec = await get("openapi.json");
  main.append(...spec.info.description.split("\n\n").map(prose));
  for (const [path, methods] of Object.entries(spec.paths)) {
    main.append(
      ...Object.entries(methods).map(([method, operation]) => operationCard(path, method, operation, spec)),
    );
  }
});
