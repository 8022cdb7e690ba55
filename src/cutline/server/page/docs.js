// The API's reference, laid out from its OpenAPI description.
import { h, render } from "./vendor/preact.js";

const spec = await (await fetch("/openapi.json")).json();
const resolved = (schema) => (schema.$ref ? spec.components.schemas[schema.$ref.split("/").pop()] : schema);

function typeOf(given) {
  const schema = resolved(given);
  if (schema.anyOf) return schema.anyOf.filter((one) => one.type !== "null").map(typeOf).join(" | ");
  if (schema.enum) return schema.enum.map((value) => JSON.stringify(value)).join(" | ");
  if (schema.properties) {
    return `{${Object.entries(schema.properties).map(([name, inner]) => `${name}: ${typeOf(inner)}`).join(", ")}}`;
  }
  return schema.items ? `[${typeOf(schema.items)}]` : (schema.type ?? "any");
}

function fieldsOf(content) {
  const schema = resolved(content?.["application/json"]?.schema ?? {});
  const { properties = {}, required = [] } = schema.items ? resolved(schema.items) : schema;
  return Object.entries(properties).map(([name, inner]) => ({ name, schema: inner, required: required.includes(name) }));
}

function fieldList(title, fields) {
  const rows = fields.flatMap(({ name, schema, required }) => [
    h("dt", {}, h("code", {}, required ? name : `${name}?`)),
    h("dd", {}, typeOf(schema), " ", h("span", { class: "hint" }, schema.description ?? "")),
  ]);
  return rows.length ? [h("h3", {}, title), h("dl", {}, ...rows)] : [];
}

function operation(path, method, { summary, description, parameters = [], requestBody, responses }) {
  return h("details", { class: "card" },
    h("summary", {}, h("span", { class: "badge" }, method.toUpperCase()), h("code", {}, path), h("span", { class: "hint" }, summary)),
    h("p", {}, description ?? ""),
    ...fieldList("Parameters", parameters),
    ...fieldList("JSON body", fieldsOf(requestBody?.content)),
    ...fieldList("Reply", fieldsOf(Object.values(responses)[0].content)));
}

const groups = {};
for (const [path, methods] of Object.entries(spec.paths)) {
  for (const [method, about] of Object.entries(methods)) {
    (groups[about.tags[0]] ??= []).push(operation(path, method, about));
  }
}
const refusals = Object.entries(spec.paths["/api/caption"].post.responses).filter(([status]) => /^[45]\d\d/.test(status));
render([
  h("p", {}, spec.info.description),
  h("pre", { class: "card", tabindex: 0 }, `curl --data-binary @photo.jpg ${location.origin}/api/caption\ncurl -F file=@photo.jpg ${location.origin}/api/caption`),
  h("h2", {}, "Token"),
  h("p", {}, spec.components.securitySchemes.token.description),
  h("h2", {}, "Errors and limits"),
  h("p", {}, "An error’s body is ", h("code", {}, '{"error": "why"}'), ", and under /v1 OpenAI’s error object."),
  h("dl", {}, refusals.flatMap(([status, { description }]) => [h("dt", {}, h("code", {}, status)), h("dd", {}, description)])),
  ...Object.entries(groups).flatMap(([title, operations]) => [h("h2", {}, title), ...operations]),
], document.getElementById("reference"));
